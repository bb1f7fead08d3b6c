#!/usr/bin/env python3
"""Times the end-to-end reconstruction of an image directory with Relievo and with the baseline
(pycolmap and OpenMVS). Prints the run time of each stage for both."""

import argparse
import shutil
import tempfile
from pathlib import Path

from dense import prepend_to_search_path, run_openmvs
from measure import RELIEVO, Command, TableRow, measure_command, print_table
from sparse import run_colmap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "image_directory", metavar="PHOTOS", type=Path, help="input image directory"
    )
    parser.add_argument(
        "--peers", type=Path, required=True, help="directory of the OpenMVS executables"
    )
    parser.add_argument(
        "--peers-until",
        choices=["cloud", "mesh", "texture"],
        default="texture",
        help="last stage of the baseline",
    )
    args = parser.parse_args()
    image_directory = args.image_directory.resolve()
    prepend_to_search_path([args.peers])
    working_directory = Path(tempfile.mkdtemp(prefix="relievo-bench-"))

    reconstruct_command: Command = [RELIEVO, "reconstruct", image_directory]
    relievo_usage = measure_command(
        [*reconstruct_command, working_directory / "end-to-end"], working_directory
    )
    relievo_times_s = {"total": relievo_usage.wall_time_s}
    # Each stage's time includes rewriting the outputs of the earlier stages and the report.
    for stage in ["sparse", "cloud", "mesh", "texture"] if args.peers_until != "cloud" else []:
        command: Command = [*reconstruct_command, working_directory / "stages", "--until", stage]
        relievo_times_s[stage] = measure_command(command, working_directory).wall_time_s

    sfm_result = run_colmap(image_directory, working_directory, ["global"], has_mixed_sizes=False)[
        -1
    ]
    if sfm_result.model_directory is None:
        raise SystemExit(f"COLMAP's global mapper produced no model for {image_directory}")
    openmvs_directory = working_directory / "openmvs"
    openmvs_directory.mkdir()
    openmvs_results = run_openmvs(
        image_directory, sfm_result.model_directory, openmvs_directory, args.peers_until
    )
    baseline_times_s = {"sparse": sfm_result.wall_time_s}
    baseline_times_s |= {result.stage: result.usage.wall_time_s for result in openmvs_results}
    baseline_times_s["total"] = sum(baseline_times_s.values())
    rows: list[TableRow] = []
    for stage, baseline_time_s in baseline_times_s.items():
        row: TableRow = {"stage": stage, "baseline time (s)": baseline_time_s}
        if stage in relievo_times_s:
            row["Relievo time (s)"] = relievo_times_s[stage]
            row["time ratio"] = baseline_time_s / relievo_times_s[stage]
        rows.append(row)
    print_table(rows)
    # A child process inherits the peak RSS of this process, so this maximum includes pycolmap.
    baseline_peak_gb = max(result.usage.peak_memory_gb for result in openmvs_results)
    relievo_peak_gb = relievo_usage.peak_memory_gb
    print(f"Peak memory (GB): Relievo {relievo_peak_gb:.2f}, baseline {baseline_peak_gb:.2f}")
    shutil.rmtree(working_directory)


if __name__ == "__main__":
    main()
