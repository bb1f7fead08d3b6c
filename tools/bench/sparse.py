#!/usr/bin/env python3
"""Runs structure from motion on an image directory with Relievo and with each pycolmap mapper.
Prints the run times, the registered image counts and, given ground truth, the pose errors."""

import argparse
import shutil
import struct
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pycolmap
from measure import (
    RELIEVO,
    SHARED_DIRECTORY,
    TableRow,
    compute_scores,
    measure_command,
    print_table,
)


class SfmResult(NamedTuple):
    program: str
    wall_time_s: float
    model_directory: Path | None


def measure_wall_time_s(function: Callable[[], object]) -> float:
    start_time_s = time.perf_counter()
    function()
    return time.perf_counter() - start_time_s


def count_registered_images(model_directory: Path) -> int:
    return int(struct.unpack_from("<Q", (model_directory / "images.bin").read_bytes())[0])


def run_colmap(
    image_directory: Path, working_directory: Path, mapper_names: list[str], has_mixed_sizes: bool
) -> list[SfmResult]:
    """Returns a result for feature extraction and one for each of `mapper_names`, whose time
    includes feature extraction and matching."""
    pycolmap.logging.minloglevel = 2
    database_path = working_directory / "database.db"
    image_names = sorted(
        path.name for path in image_directory.iterdir() if path.suffix.lower() in (".jpg", ".png")
    )
    camera_mode = pycolmap.CameraMode.AUTO if has_mixed_sizes else pycolmap.CameraMode.SINGLE
    extraction_time_s = measure_wall_time_s(
        partial(pycolmap.extract_features, database_path, image_directory, image_names, camera_mode)
    )
    results = [SfmResult("COLMAP, feature extraction", extraction_time_s, None)]
    matching_time_s = measure_wall_time_s(partial(pycolmap.match_exhaustive, database_path))
    for mapper_name in mapper_names:
        mapper = getattr(pycolmap, f"{mapper_name}_mapping")
        output_directory = working_directory / mapper_name
        output_directory.mkdir()
        mapping_time_s = measure_wall_time_s(
            partial(mapper, database_path, image_directory, output_directory)
        )
        total_time_s = extraction_time_s + matching_time_s + mapping_time_s
        largest_model = max(
            output_directory.glob("[0-9]*"), key=count_registered_images, default=None
        )
        results.append(SfmResult(f"COLMAP, {mapper_name}", total_time_s, largest_model))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "image_directory", metavar="PHOTOS", type=Path, help="input image directory"
    )
    parser.add_argument("--scene", type=Path, help="directory that contains truth/")
    parser.add_argument(
        "--several-sizes",
        action="store_true",
        help="the images differ in size, so COLMAP must not use a single camera",
    )
    parser.add_argument(
        "--tools", type=Path, default=SHARED_DIRECTORY / "tools", help="directory of score.py"
    )
    args = parser.parse_args()
    image_directory = args.image_directory.resolve()
    working_directory = Path(tempfile.mkdtemp(prefix="relievo-bench-"))
    output_directory = working_directory / "out"
    relievo_time_s = measure_command(
        [RELIEVO, "reconstruct", image_directory, output_directory, "--until", "sparse"],
        working_directory,
    ).wall_time_s
    results = [SfmResult("Relievo", relievo_time_s, output_directory / "sparse/0")]
    results += run_colmap(
        image_directory, working_directory, ["global", "incremental"], args.several_sizes
    )

    rows: list[TableRow] = []
    for program, wall_time_s, model_directory in results:
        row: TableRow = {
            "program": program,
            "time (s)": wall_time_s,
            "time ratio": wall_time_s / relievo_time_s,
        }
        if model_directory:
            row["registered"] = str(count_registered_images(model_directory))
        if model_directory and args.scene:
            scores = compute_scores(args.tools, "poses", model_directory, args.scene)
            row["center error"] = f"{scores['centre_error_mean']:.3g}"
            row |= {key: scores[key] for key in ("auc1deg", "auc5deg")}
        rows.append(row)
    print_table(rows)
    shutil.rmtree(working_directory)


if __name__ == "__main__":
    main()
