#!/usr/bin/python3
"""Registers the test cases of align_cases.py, for three seeds, with Relievo and the baselines.
Prints the success rates at 3 and 5 px, the outlier rate, the repeatability and the run time.
Requires Debian's python3-opencv and python3-scipy."""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from measure import RELIEVO, RELIEVO_LAB, SHARED_DIRECTORY, TableRow, print_table
from scipy.optimize import minimize

Matrix = Any
# Maps a case directory to the estimated homography, or to None if the registration fails.
RegistrationMethod = Callable[[Path], Matrix | None]


def run_relievo(options: list[str], case: Path) -> Matrix | None:
    arguments = [case / "fixed.png", case / "moving.png", "-o", case / "out"]
    process = subprocess.run(
        [RELIEVO, "align", *map(str, arguments), *options], capture_output=True
    )
    return np.loadtxt(case / "out/homography.txt") if process.returncode == 0 else None


def evaluate_bootstrapped(cases: list[Path]) -> TableRow:
    """Trains the descriptor on the first four `cases` and evaluates it on the other image pairs."""
    training_names = {case.name for case in cases[:4]}
    test_cases = [case for case in cases if case.name not in training_names]
    command = [RELIEVO_LAB, "align-set", *cases[:4], *test_cases]
    time_per_case_s = float(subprocess.check_output(list(map(str, command))))

    def read_homography(case: Path) -> Matrix | None:
        return np.loadtxt(path) if (path := case / "homography.txt").exists() else None

    return {**evaluate_method(read_homography, test_cases), "time (s)": time_per_case_s}


def run_on_gray_images(
    estimate_homography: Callable[[Matrix, Matrix], Matrix | None], case: Path
) -> Matrix | None:
    fixed, moving = (
        cv2.imread(str(case / f"{name}.png"), cv2.IMREAD_GRAYSCALE) for name in ("fixed", "moving")
    )
    return estimate_homography(fixed, moving)


def maximize_mutual_information(fixed: Matrix, moving: Matrix) -> Matrix:
    """Returns the homography that maximizes the mutual information of a 32-bin joint histogram.
    Optimizes the corner offsets with Powell's method, coarse to fine."""
    height, width = fixed.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]], np.float32)

    def compute_homography(offsets_px: Matrix) -> Matrix:
        return cv2.getPerspectiveTransform(corners, np.float32(corners + offsets_px.reshape(4, 2)))

    def compute_cost(
        offsets_px: Matrix, fixed_level: Matrix, moving_level: Matrix, scale: float
    ) -> float:
        level_from_image = np.diag([scale, scale, 1])
        homography = (
            level_from_image
            @ compute_homography(offsets_px / scale)
            @ np.linalg.inv(level_from_image)
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpPerspective(
            moving_level,
            homography,
            fixed_level.shape[::-1],
            flags=flags,
            borderMode=cv2.BORDER_REPLICATE,
        )
        histogram = cv2.calcHist([fixed_level, warped], [0, 1], None, [32, 32], [0, 256] * 2)
        joint = histogram / fixed_level.size + 1e-12
        return float(-np.sum(joint * np.log(joint / joint.sum(0) / joint.sum(1)[:, None])))

    offsets_px = np.zeros(8)
    for level_width_px in (80, 160, 320):
        scale = level_width_px / width
        levels = (
            cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA) for image in (fixed, moving)
        )
        options = {"xtol": 0.05, "ftol": 1e-3}
        result = minimize(
            compute_cost, offsets_px * scale, (*levels, scale), "Powell", options=options
        )
        offsets_px = result.x / scale
    return compute_homography(offsets_px)


def evaluate_method(method: RegistrationMethod, cases: list[Path]) -> TableRow:
    compute_corner_error = importlib.import_module("score").corner_error
    start_time_s = time.perf_counter()
    estimates = [method(case) for case in cases]
    time_per_case_s = (time.perf_counter() - start_time_s) / len(cases)
    errors_px = []
    # For each image pair, the residual homography and the image size under each seed.
    residuals_by_pair: dict[str, list[tuple[Matrix, tuple[int, int]]]] = {}
    for case, estimate in zip(cases, estimates, strict=True):
        size_px = cv2.imread(str(case / "fixed.png")).shape[1::-1]
        ground_truth = np.loadtxt(case / "true.txt")
        if estimate is None:
            errors_px.append(np.inf)
            continue
        errors_px.append(compute_corner_error(estimate, ground_truth, *size_px))
        residual = np.linalg.inv(ground_truth) @ estimate
        residuals_by_pair.setdefault(case.name, []).append((residual, size_px))
    seed_differences_px = [
        compute_corner_error(first, second, *size_px)
        for residuals in residuals_by_pair.values()
        for (first, size_px), (second, _) in combinations(residuals, 2)
    ]
    return {
        **{
            f"error < {threshold_px} px (%)": 100 * float(np.mean(np.less(errors_px, threshold_px)))
            for threshold_px in (3, 5)
        },
        "accepted with error > 20 px (%)": 100
        * float(np.mean([20 < error < np.inf for error in errors_px])),
        "repeatability (px)": float(np.median(seed_differences_px)) if seed_differences_px else "",
        "time (s)": time_per_case_s,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="directory of NAME_fixed.* and NAME_moving.*")
    parser.add_argument(
        "--shift",
        type=float,
        default=0.06,
        help="maximum corner offset, relative to the image size",
    )
    parser.add_argument("--first-seed", type=int, default=0, help="first of the three random seeds")
    parser.add_argument("--only", nargs="+", help="names of the methods to run")
    parser.add_argument(
        "--tools", type=Path, default=SHARED_DIRECTORY / "tools", help="directory of score.py"
    )
    args = parser.parse_args()
    sys.path.insert(0, str(args.tools))
    baselines = importlib.import_module("opencv_baselines")
    make_cases = importlib.import_module("align_cases").make_cases
    methods: dict[str, RegistrationMethod] = {
        "relievo": partial(run_relievo, []),
        "learned": partial(run_relievo, ["--learn"]),
        "sift": partial(run_on_gray_images, baselines.sift),
        "ecc": partial(run_on_gray_images, baselines.ecc),
        "mi": partial(run_on_gray_images, maximize_mutual_information),
    }
    with tempfile.TemporaryDirectory() as working_directory:
        cases = []
        for seed in range(args.first_seed, args.first_seed + 3):
            cases += make_cases(args.pairs, Path(working_directory, str(seed)), seed, args.shift)
        rows: list[TableRow] = []
        for name in args.only or [*methods, "bootstrapped"]:
            metrics = (
                evaluate_method(methods[name], cases)
                if name in methods
                else evaluate_bootstrapped(cases)
            )
            rows.append({"method": name, **metrics})
        print_table(rows)


if __name__ == "__main__":
    main()
