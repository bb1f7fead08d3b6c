#!/usr/bin/env python3
"""Runs `relievo stereo` and OpenCV's SGBM sequentially on three datasets, with two threads each.
Prints the mean error and the mean run time per stereo pair, and the peak memory."""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import mean

from measure import (
    RELIEVO,
    SCORER_PYTHON,
    SHARED_DIRECTORY,
    Command,
    TableRow,
    compute_scores,
    get_command_output,
    measure_command,
    print_table,
)

METRIC_BY_DATASET = {"middlebury2014": "bad1_all", "eth3d": "bad1_all", "kitti2015": "bad3_all"}
MAIN_CONFIGURATIONS = ["--method sgm --cost census", "", "--cost learned"]
# These take seconds, and are run once. The times of the networks then include their loading.
SLOW_CONFIGURATIONS = [
    "--method graph-cut",
    "--cost learned-accurate",
    "--method dispnet",
    "--method gcnet",
]
METHOD_CONFIGURATIONS = ["--refine learned", "--method svm", "--method mlp", *SLOW_CONFIGURATIONS]
NO_POSTPROCESSING = "--no-check --no-fill"
ABLATION_CONFIGURATIONS = [
    *(
        f"{NO_POSTPROCESSING} --cost {cost} --method {method}"
        for cost in ("census", "ncc", "learned")
        for method in ("sgm", "forest")
    ),
    f"{NO_POSTPROCESSING} --no-filter --no-right-view",
    f"{NO_POSTPROCESSING} --no-filter",
    *(
        f"--method {method} --prior {prior}"
        for method in ("sgm", "forest")
        for prior in ("none", "planes", "planes-3d")
    ),
    "--method sgm --paths 4",
    "--method block",
    "--cost ncc",
    "--cost sad",
    "--cost ssd",
]


def get_input_arguments(pair_directory: Path) -> Command:
    """Returns the same images and disparity range that opencv_baselines.py uses."""
    if (pair_directory / "image_2.png").exists():
        return [
            pair_directory / "image_2.png",
            pair_directory / "image_3.png",
            "--max-disparity",
            "128",
        ]
    calibration_ndisp = re.findall(r"ndisp=(\d+)", (pair_directory / "calib.txt").read_text())[0]
    max_disparity = "64" if pair_directory.parent.name == "eth3d" else calibration_ndisp
    return [
        pair_directory / "im0.png",
        pair_directory / "im1.png",
        "--max-disparity",
        max_disparity,
    ]


def run_opencv(data_directory: Path, tools_directory: Path) -> list[TableRow]:
    rows_by_mode: dict[str, TableRow] = {}
    baseline_script = tools_directory / "opencv_baselines.py"
    for dataset, metric in METRIC_BY_DATASET.items():
        pair_directories = sorted((data_directory / dataset).iterdir())
        output = get_command_output([*SCORER_PYTHON, baseline_script, "stereo", *pair_directories])
        for mode, scores_json in (line.split(" ", 1) for line in output.splitlines()):
            scores = json.loads(scores_json)
            row = rows_by_mode.setdefault(mode, {"program": f"OpenCV SGBM, {mode}"})
            row[f"{dataset} {metric}"] = scores[metric]
            row[f"{dataset} ms"] = scores["ms"]
    return list(rows_by_mode.values())


def run_relievo(
    configuration: str, data_directory: Path, tools_directory: Path, disparity_path: Path
) -> TableRow:
    row: TableRow = {"program": f"`{configuration}`" if configuration else "default options"}
    repeat_count = "1" if configuration in SLOW_CONFIGURATIONS else "3"
    options = ["--repeat", repeat_count, "--json", "--threads", "2", *configuration.split()]
    peak_memory_gb = 0.0
    for dataset, metric in METRIC_BY_DATASET.items():
        errors, times_ms = [], []
        for pair_directory in sorted((data_directory / dataset).iterdir()):
            inputs = get_input_arguments(pair_directory)
            usage = measure_command(
                [RELIEVO, "stereo", *inputs, "-o", disparity_path, *options], disparity_path.parent
            )
            peak_memory_gb = max(peak_memory_gb, usage.peak_memory_gb)
            output = disparity_path.with_name("log.txt").read_text().splitlines()[-1]
            times_ms.append(json.loads(output)["match_ms"])
            scores = compute_scores(tools_directory, "disparity", disparity_path, pair_directory)
            errors.append(scores[metric])
        row[f"{dataset} {metric}"] = mean(errors)
        row[f"{dataset} ms"] = mean(times_ms)
    return row | {"peak GB": peak_memory_gb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        default=SHARED_DIRECTORY / "data/stereo",
        help="directory of the datasets",
    )
    parser.add_argument(
        "--tools", type=Path, default=SHARED_DIRECTORY / "tools", help="directory of score.py"
    )
    parser.add_argument("--ablations", action="store_true", help="also run the ablation study")
    parser.add_argument("--methods", action="store_true", help="also run the other methods")
    args = parser.parse_args()
    args.data = args.data.resolve()
    rows = run_opencv(args.data, args.tools)
    configurations = MAIN_CONFIGURATIONS + (ABLATION_CONFIGURATIONS if args.ablations else [])
    configurations += METHOD_CONFIGURATIONS if args.methods else []
    with tempfile.TemporaryDirectory() as working_directory:
        disparity_path = Path(working_directory) / "result.pfm"
        for configuration in configurations:
            rows.append(run_relievo(configuration, args.data, args.tools, disparity_path))
    print_table(rows)


if __name__ == "__main__":
    main()
