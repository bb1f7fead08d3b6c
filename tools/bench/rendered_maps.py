#!/usr/bin/python3
"""Renders and reconstructs surveys with swaying trees, stockpiles and warehouses, and compares
their DSM and DTM with the truth. Requires Debian's python3-gdal, -opencv and -scipy."""

import argparse
import importlib
import json
import math
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from directories import create_if_missing, open_output_directory
from measure import RELIEVO_LAB, Command, measure_command
from shared_tools import Array
from sparse_run import add_common_arguments

gdal = importlib.import_module("osgeo.gdal")
np = importlib.import_module("numpy")

SCENES = {
    "level": "--stockpiles 2 --trees 4 --wind 0.1",
    "sloping": "--stockpiles 2 --trees 2 --wind 0.1 --slope 10",
    "warehouse": "--warehouse 80 --trees 2 --wind 0.1 --strips 6 --strip-length 10 --width 560",
}
HEIGHT_TOLERANCE_M = 1.0


def render_survey(lab: Path, scene: str, seed: int, directory: Path) -> None:
    command: Command = [lab.absolute(), "render-survey", directory, *SCENES[scene].split()]
    subprocess.run([*command, "--seed", str(seed)], check=True)
    shutil.rmtree(directory / "depth")


def read_on_truth_grid(path: Path, truth_directory: Path, **warp_options: str) -> Array:
    """Resamples the raster at `path` to the grid of the truth, with NaN for no data."""
    truth = gdal.Open(str(truth_directory / "dsm.tif"))
    left, cell_width, _, top, _, cell_height = truth.GetGeoTransform()
    width, height = truth.RasterXSize, truth.RasterYSize
    warped = gdal.Warp(
        "",
        str(path),
        format="MEM",
        outputBounds=(left, top + height * cell_height, left + width * cell_width, top),
        width=width,
        height=height,
        dstNodata=math.nan,
        overviewLevel="NONE",
        **warp_options,
    )
    return warped.ReadAsArray().astype(float)


def measure_volume_errors(dtm_errors_m: Array, truth_directory: Path) -> list[float]:
    """Returns the DTM's volume error in each footprint, as a fraction of the stockpile's volume."""
    path = truth_directory / "stockpiles.geojson"
    transform = gdal.Open(str(truth_directory / "dtm.tif")).GetGeoTransform()
    cell_area_m2 = abs(transform[1] * transform[5])
    errors = []
    for index, feature in enumerate(json.loads(path.read_text())["features"]):
        footprint_heights = read_on_truth_grid(
            truth_directory / "dtm.tif",
            truth_directory,
            cutlineDSName=str(path),
            cutlineWhere=f"FID = {index}",
        )
        error_m3 = cell_area_m2 * dtm_errors_m[np.isfinite(footprint_heights)].sum()
        errors.append(float(error_m3 / feature["properties"]["volume_m3"]))
    return errors


def format_scores(output_directory: Path, truth_directory: Path) -> str:
    """A cell without data counts as wrong, and makes its stockpile's volume error NaN."""
    true_dsm, true_dtm, crown_mask = (
        read_on_truth_grid(truth_directory / name, truth_directory)
        for name in ("dsm.tif", "dtm.tif", "crown_mask.tif")
    )
    dsm_errors_m = read_on_truth_grid(output_directory / "dsm.tif", truth_directory) - true_dsm
    dtm_errors_m = read_on_truth_grid(output_directory / "dtm.tif", truth_directory) - true_dtm
    is_crown = crown_mask > 0
    is_covered = true_dsm > true_dtm + HEIGHT_TOLERANCE_M
    fields = [
        f"{name} within {HEIGHT_TOLERANCE_M:g} m: "
        f"{np.mean(np.abs(errors_m) < HEIGHT_TOLERANCE_M):.1%}"
        for name, errors_m in (
            ("crown DSM", dsm_errors_m[is_crown]),
            ("DTM under objects", dtm_errors_m[is_covered]),
        )
    ]
    if volume_errors := measure_volume_errors(dtm_errors_m, truth_directory):
        fields.append("stockpile volumes: " + ", ".join(f"{e:+.1%}" for e in volume_errors))
    return " | ".join(fields)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    parser.add_argument("--lab", type=Path, default=RELIEVO_LAB, help="the relievo-lab executable")
    parser.add_argument("--only", action="append", choices=SCENES, help="a scene; repeatable")
    parser.add_argument(
        "--options", default="", help="further options of reconstruct: --options='--quality draft'"
    )
    args = parser.parse_args()
    gdal.UseExceptions()
    set_directories = [
        create_if_missing(
            args.directory / f"{scene}-{seed}", partial(render_survey, args.lab, scene, seed)
        ).absolute()
        for seed in args.seeds
        for scene in args.only or SCENES
    ]
    if args.command == "generate":
        return

    def run_survey(parent_directory: Path, set_directory: Path) -> str:
        working_directory = parent_directory / set_directory.name
        working_directory.mkdir(exist_ok=True)
        command: Command = [args.program.absolute(), "reconstruct", set_directory / "images", "out"]
        command += ["--gcp", set_directory / "gcp_list.txt", *args.options.split()]
        measure_command(command, working_directory)
        scores = format_scores(working_directory / "out", set_directory / "truth_maps")
        return f"{set_directory.name} | {scores}"

    with (
        open_output_directory(args.directory, args.outputs) as output_directory,
        ThreadPoolExecutor(args.jobs) as executor,
    ):
        for line in executor.map(partial(run_survey, output_directory), set_directories):
            print(line, flush=True)


if __name__ == "__main__":
    main()
