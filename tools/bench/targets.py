#!/usr/bin/python3
"""Measures target detection on rendered surveys and on Copr, given only the points' coordinates.
Requires Debian's python3-gdal, -opencv and -scipy, and exiftool."""

import argparse
import json
import math
import random
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from directories import create_if_missing, open_output_directory
from measure import Command
from perturbation.driver import format_fraction
from perturbation.surveys.targets import LIST_FILE_NAME, TRUTH_FILE_NAME, write_target_survey
from sparse_run import add_common_arguments, read_poses_by_path

MAX_ERROR_PX = 0.3
FALSE_MARK_ERROR_PX = 2
# The authors' marks are off by up to about 4 px, on targets that are 100 to 200 px wide.
COPR_TOLERANCE_PX = 10
# Copr's images have no GPS tags, so they get simulated positions.
COPR_GNSS_BIAS_M, COPR_GNSS_STDDEV_M = (3, -2, 25), 1.5

# The pixel of each mark, by label and image name. The first pixel's center is (0.5, 0.5).
Marks = dict[tuple[str, str], tuple[float, float]]


@dataclass
class Scores:
    point_count: int = 0  # Those that are visible in at least two images.
    found_point_count: int = 0
    visible_count: int = 0  # Pairs of a target and an image that shows all of it.
    false_mark_count: int = 0
    errors_px: list[float] = field(default_factory=list)  # Of the visible marks.

    def format_summary(self) -> str:
        accurate_count = sum(error <= MAX_ERROR_PX for error in self.errors_px)
        return (
            f"points {format_fraction(self.found_point_count, self.point_count)} | "
            f"marks {format_fraction(len(self.errors_px), self.visible_count)} | "
            f"within {MAX_ERROR_PX} px {format_fraction(accurate_count, self.visible_count)} | "
            f"median error {statistics.median(self.errors_px or [math.nan]):.3f} px | "
            f"false marks {self.false_mark_count}"
        )


def read_marks(path: Path) -> Marks:
    lines = path.read_text().splitlines()[1:] if path.exists() else []
    rows = [line.split() for line in lines if not line.startswith("#")]
    return {(row[6], row[5]): (float(row[3]) + 0.5, float(row[4]) + 0.5) for row in rows}


def detect_marks(
    program: Path, images: Path, list_path: Path, output: Path, *options: str | Path
) -> tuple[Marks, str]:
    """Returns the marks that survive the adjustment, and the verdict or the error."""
    marks_path = output / "detected_gcp_list.txt"
    marks_path.unlink(missing_ok=True)
    process = subprocess.run(
        [program, "reconstruct", images, output, "--gcp", list_path, "--until", "sparse", *options],
        capture_output=True,
        text=True,
        check=False,
    )
    if not marks_path.exists():
        return {}, process.stderr.strip().splitlines()[-1]
    report = json.loads((output / "report.json").read_text())
    return read_marks(marks_path), report["verdict"]["level"]


def run_survey(program: Path, parent: Path, case_directory: Path) -> tuple[str, Scores]:
    marks, verdict = detect_marks(
        program,
        case_directory / "images",
        case_directory / LIST_FILE_NAME,
        parent / case_directory.name,
    )
    truth = json.loads((case_directory / TRUTH_FILE_NAME).read_text())
    scores = Scores()
    for label, true_marks in truth["marks"].items():
        errors_px = {
            name: math.dist(marks[label, name], true_mark["pixel"])
            for name, true_mark in true_marks.items()
            if (label, name) in marks
        }
        scores.false_mark_count += sum(error > FALSE_MARK_ERROR_PX for error in errors_px.values())
        visible_names = [name for name, true_mark in true_marks.items() if true_mark["is_visible"]]
        if len(visible_names) >= 2:
            scores.point_count += 1
            scores.found_point_count += len(errors_px) >= 2
            scores.visible_count += len(visible_names)
            scores.errors_px += [errors_px[name] for name in visible_names if name in errors_px]
    summary = f"{case_directory.name} | {truth['description']} | {scores.format_summary()}"
    return f"{summary} | {verdict}", scores


def write_copr_positions(program: Path, data_directory: Path, output: Path, path: Path) -> None:
    """Simulates a consumer receiver on the cameras that the authors' marks georeference."""
    command: Command = [
        program,
        "reconstruct",
        data_directory / "images",
        output,
        "--until",
        "sparse",
    ]
    subprocess.run(
        [*command, "--gcp", data_directory / "gcp_list.txt"], capture_output=True, check=True
    )
    origin = json.loads((output / "report.json").read_text())["georeference"]["origin_wgs84"]
    generator = random.Random(0)
    rows = [f"+proj=tmerc +datum=WGS84 +lon_0={origin[0]} +lat_0={origin[1]}"]
    for name, view in sorted(read_poses_by_path(output / "sparse/0").items()):
        position = (generator.gauss(x, COPR_GNSS_STDDEV_M) for x in view.centre + COPR_GNSS_BIAS_M)
        rows.append(" ".join([name, *(f"{x:.2f}" for x in position)]))
    path.write_text("\n".join([*rows, ""]))


def run_copr(program: Path, data_directory: Path, parent: Path) -> str:
    """The list without images numbers the points from 1, and that with the marks from 0."""
    geo_path = parent / "copr-geo.txt"
    write_copr_positions(program, data_directory, parent / "copr-marked", geo_path)
    marks, verdict = detect_marks(
        program,
        data_directory / "images",
        data_directory / "gcp_list_noimg.txt",
        parent / "copr",
        "--geo",
        geo_path,
    )
    errors_px = {
        (label, name): math.dist(pixel, marks[key])
        for (label, name), pixel in read_marks(data_directory / "gcp_list.txt").items()
        if (key := (f"gcp{int(label[3:]) + 1:02}", name)) in marks
    }
    agreeing_labels = {
        label for (label, _), error in errors_px.items() if error < COPR_TOLERANCE_PX
    }
    return (
        f"Copr | {len({label for label, _ in marks})} of 10 points, with {len(marks)} marks | "
        f"{len(agreeing_labels)} confirmed by the authors' marks | median difference "
        f"{statistics.median(errors_px.values() or [math.nan]):.2f} px, "
        f"maximum {max(errors_px.values(), default=math.nan):.2f} px | {verdict}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    parser.add_argument("--copr", type=Path, help="also run this checkout of odm_data_copr")
    args = parser.parse_args()
    case_directories = [
        create_if_missing(args.directory / f"{seed:04}", partial(write_target_survey, seed))
        for seed in args.seeds
    ]
    if args.command == "generate":
        return
    total = Scores()
    with (
        open_output_directory(args.directory, args.outputs) as parent,
        ThreadPoolExecutor(args.jobs) as executor,
    ):
        for line, scores in executor.map(
            partial(run_survey, args.program, parent), case_directories
        ):
            print(line, flush=True)
            for name, value in vars(scores).items():
                setattr(total, name, getattr(total, name) + value)
        print(f"all | {total.format_summary()}", flush=True)
        if args.copr:
            print(run_copr(args.program, args.copr, parent))


if __name__ == "__main__":
    main()
