#!/usr/bin/env python3
"""Times each export format of a finished reconstruction against a third-party converter.

The baseline of LAZ needs laspy and lazrs, which build/venv has.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from measure import RELIEVO, Command, ResourceUsage, TableRow, measure_command, print_table

UNDISTORTED_DATASET_FORMATS = ["3dgs", "nerfstudio", "openmvs"]
LASPY_SCRIPT = "import laspy, sys; laspy.read(sys.argv[1]).write('a.laz')"


def get_baseline_commands(output_directory: Path, image_directory: Path) -> dict[str, Command]:
    """Maps each format to a converter command that writes into its working directory. The command
    is empty for a format that is a file copy or that only Relievo can produce."""
    cloud_path = output_directory / "cloud.ply"
    las_path = output_directory / "cloud.las"
    mesh_path = output_directory / "mesh.ply"
    undistort_command: Command = ["colmap", "image_undistorter", "--image_path", image_directory]
    undistort_command += ["--input_path", output_directory / "sparse/0", "--output_path", "."]
    commands: dict[str, Command] = {
        "ply": [],
        "ply-ascii": ["pcl_converter", "-c", "-f", "ascii", cloud_path, "a.ply"],
        "pcd": ["pcl_ply2pcd", cloud_path, "a.pcd"],
        "laz": [sys.executable, "-c", LASPY_SCRIPT, las_path] if las_path.exists() else [],
        "copc": [],
        "mesh-ply": [],
        "mesh-ply-ascii": ["assimp", "export", mesh_path, "a.ply", "-fply"],
        "stl": ["assimp", "export", mesh_path, "a.stl", "-fstlb"],
        "obj": ["assimp", "export", output_directory / "model.glb", "a.obj"],
        "glb": [],
        "3dtiles": [],
        "depth": [],
        "colmap": [],
    }
    return commands | dict.fromkeys(UNDISTORTED_DATASET_FORMATS, undistort_command)


def measure_in_temp_directory(command: Command) -> tuple[ResourceUsage, int]:
    """Also returns the size in bytes of the file or directory `result`, if the command wrote it."""
    working_directory = Path(tempfile.mkdtemp(prefix="relievo-bench-"))
    usage = measure_command(command, working_directory)
    result_path = working_directory / "result"
    paths = [result_path, *result_path.rglob("*")]
    size_bytes = sum(path.stat().st_size for path in paths if path.is_file())
    shutil.rmtree(working_directory)
    return usage, size_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "image_directory", metavar="PHOTOS", type=Path, help="input image directory"
    )
    parser.add_argument(
        "output_directory", metavar="OUT", type=Path, help="output directory of relievo reconstruct"
    )
    args = parser.parse_args()
    output_directory = args.output_directory.resolve()
    baseline_commands = get_baseline_commands(output_directory, args.image_directory.resolve())
    rows: list[TableRow] = []
    for format_name, baseline_command in baseline_commands.items():
        usage, size_bytes = measure_in_temp_directory(
            [RELIEVO, "export", output_directory, "--to", format_name, "-o", "result"]
        )
        row: TableRow = {
            "format": format_name,
            "time (s)": usage.wall_time_s,
            "peak memory (GB)": usage.peak_memory_gb,
            "size (MB)": size_bytes / 1e6,
        }
        if baseline_command:
            baseline_usage, _ = measure_in_temp_directory(baseline_command)
            row["baseline"] = "laspy" if format_name == "laz" else str(baseline_command[0])
            row["baseline time (s)"] = baseline_usage.wall_time_s
            row["time ratio"] = baseline_usage.wall_time_s / usage.wall_time_s
        rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    main()
