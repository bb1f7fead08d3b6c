#!/usr/bin/env python3
"""Runs Relievo and each installed baseline sequentially on a scene with known poses. Prints the run
time, its ratio to Relievo's, the peak memory and the metrics of score.py."""

import argparse
import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import (
    RELIEVO,
    RELIEVO_LAB,
    SCORER_PYTHON,
    SHARED_DIRECTORY,
    Command,
    ResourceUsage,
    compute_scores,
    get_command_output,
    measure_command,
    print_table,
)

OUTPUT_FILE_BY_STAGE = {"cloud": "cloud.ply", "mesh": "mesh.ply", "texture": "model.glb"}


@dataclass
class StageResult:
    program: str
    stage: str
    usage: ResourceUsage
    output_path: Path


def find_model_directory(scene_directory: Path) -> Path:
    return scene_directory / ("posed" if (scene_directory / "posed").is_dir() else "truth")


def select_scoring_mode(scene_directory: Path) -> str:
    if (scene_directory / "depth/scale.txt").exists():
        return "surface"
    return "rendered" if (scene_directory / "depth").is_dir() else "left-out"


def run_relievo(
    image_directory: Path, model_directory: Path, working_directory: Path, last_stage: str
) -> list[StageResult]:
    command: Command = [RELIEVO, "reconstruct", image_directory, working_directory]
    command += ["--cameras", model_directory]
    results = []
    for stage, file_name in OUTPUT_FILE_BY_STAGE.items():
        usage = measure_command([*command, "--until", stage], working_directory)
        results.append(StageResult("Relievo", stage, usage, working_directory / file_name))
        if stage == last_stage:
            break
    return results


def undistort_images(
    image_directory: Path, model_directory: Path, working_directory: Path, output_type: str
) -> None:
    """Prepares a baseline's input. Its time is not counted, unlike Relievo's undistortion."""
    command: Command = ["colmap", "image_undistorter"]
    command += ["--image_path", image_directory, "--input_path", model_directory]
    command += ["--output_path", working_directory, "--output_type", output_type]
    measure_command(command, working_directory)


def run_openmvs(
    image_directory: Path, model_directory: Path, working_directory: Path, last_stage: str
) -> list[StageResult]:
    def run_stage(stage: str, command: Command, file_name: str) -> StageResult:
        usage = measure_command(command, working_directory)
        return StageResult("OpenMVS", stage, usage, working_directory / file_name)

    undistort_images(image_directory, model_directory, working_directory, "COLMAP")
    measure_command(["InterfaceCOLMAP", "-i", ".", "-o", "scene.mvs"], working_directory)
    # Match Relievo's resolution: half size, with the same lower limit.
    resolution_options = ["--resolution-level", "1", "--min-resolution", "800"]
    command: Command = ["DensifyPointCloud", "scene.mvs", *resolution_options]
    results = [run_stage("cloud", command, "scene_dense.ply")]
    if last_stage != "cloud":
        command = ["ReconstructMesh", "scene_dense.mvs", "-p", "scene_dense.ply"]
        results.append(run_stage("mesh", command, "scene_dense_mesh.ply"))
    if last_stage == "texture":
        command = ["TextureMesh", "scene_dense.mvs", "-m", "scene_dense_mesh.ply"]
        command += ["--export-type", "glb"]
        results.append(run_stage("texture", command, "scene_dense_texture.glb"))
    return results


def run_pmvs(
    image_directory: Path, model_directory: Path, working_directory: Path, last_stage: str
) -> list[StageResult]:
    """Ignores `last_stage`, because PMVS2 produces only a point cloud."""
    undistort_images(image_directory, model_directory, working_directory, "PMVS")
    usage = measure_command(["pmvs2", "pmvs/", "option-all"], working_directory)
    return [StageResult("PMVS2", "cloud", usage, working_directory / "pmvs/models/option-all.ply")]


def prepend_to_search_path(directories: list[Path]) -> None:
    entries = [str(directory.resolve()) for directory in directories]
    os.environ["PATH"] = os.pathsep.join([*entries, os.environ["PATH"]])


def evaluate_result(
    result: StageResult, scene_directory: Path, model_directory: Path, tools_directory: Path
) -> dict[str, float]:
    """Scores geometry with score.py, and a texture by SSIM on the held-out images, if any."""
    if result.stage != "texture":
        scoring_mode = select_scoring_mode(scene_directory)
        return compute_scores(tools_directory, scoring_mode, result.output_path, scene_directory)
    image_directory = scene_directory / "images"
    image_records = next(model_directory.glob("images.*")).read_bytes()
    held_out_names = [
        path.name for path in image_directory.iterdir() if path.name.encode() not in image_records
    ]
    if not held_out_names:
        return {}
    rendering_directory = result.output_path.parent / "held-out"
    command: Command = [RELIEVO_LAB, "render-model", result.output_path, scene_directory / "truth"]
    get_command_output([*command, rendering_directory, *held_out_names])
    ssim_script = Path(__file__).with_name("ssim.py")
    output = get_command_output([*SCORER_PYTHON, ssim_script, rendering_directory, image_directory])
    return dict(json.loads(output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, help="directory with images/, and posed/ or truth/")
    parser.add_argument(
        "--cameras", type=Path, help="alternative sparse model in the ground-truth frame"
    )
    parser.add_argument(
        "--peers", type=Path, action="append", default=[], help="directory of baseline executables"
    )
    parser.add_argument(
        "--until",
        choices=OUTPUT_FILE_BY_STAGE,
        default="cloud",
        help="last stage; each program continues from its own point cloud",
    )
    parser.add_argument(
        "--tools", type=Path, default=SHARED_DIRECTORY / "tools", help="directory of score.py"
    )
    args = parser.parse_args()
    scene_directory = args.scene.resolve()
    model_directory = (args.cameras or find_model_directory(scene_directory)).resolve()
    prepend_to_search_path(args.peers)

    runners = [run_relievo]
    for executable, runner in (("DensifyPointCloud", run_openmvs), ("pmvs2", run_pmvs)):
        if shutil.which(executable):
            runners.append(runner)
        else:
            print(f"Skipping {executable}: not found in PATH or --peers.")
    # Not removed if a program fails, so that its log can be inspected.
    temp_directory = Path(tempfile.mkdtemp(prefix="relievo-bench-"))
    results: list[StageResult] = []
    for runner in runners:
        working_directory = Path(tempfile.mkdtemp(dir=temp_directory))
        results += runner(
            scene_directory / "images", model_directory, working_directory, args.until
        )
    relievo_times_s = {
        result.stage: result.usage.wall_time_s for result in results if result.program == "Relievo"
    }
    print_table(
        [
            {
                "program": f"{result.program} {result.stage}",
                "time (s)": result.usage.wall_time_s,
                "time ratio": result.usage.wall_time_s / relievo_times_s[result.stage],
                "peak memory (GB)": result.usage.peak_memory_gb,
                **evaluate_result(result, scene_directory, model_directory, args.tools),
            }
            for result in results
        ]
    )
    shutil.rmtree(temp_directory)


if __name__ == "__main__":
    main()
