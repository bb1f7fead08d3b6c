#!/usr/bin/env python3
"""Compares multi-view style transfer with the same training without the multi-view loss.

It needs the `relievo` package with the extra `stylize`.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from measure import TableRow, print_table

import relievo
from relievo.stylize import losses
from relievo.stylize.geometry import Geometry, compute_geometry
from relievo.stylize.inputs import find_source_directories, read_registered_images, read_style
from relievo.stylize.job import stylize_reconstruction
from relievo.stylize.options import StyleOptions
from relievo.stylize.vgg import Vgg, load_vgg
from relievo.stylize.warp import compute_correspondences, compute_warp_errors, create_depth_view

PAIR_COUNT_PER_VIEW = 2


def measure_views(
    views: relievo.Views, geometry: Geometry, vgg: Vgg, style_grams: list[torch.Tensor], size: int
) -> TableRow:
    """Warps each view's best source views into it, through the depth of the original images."""
    depth_views = [
        create_depth_view(view, depth_map, size)
        for view, depth_map in zip(views, geometry.depth_maps, strict=True)
    ]
    errors = []
    mean_grams: list[torch.Tensor] = []
    for count, view in enumerate(depth_views, 1):
        image = view.pixels.float()
        for source in (depth_views[index] for index in view.source_indices[:PAIR_COUNT_PER_VIEW]):
            rows, columns = (slice(0, side) for side in view.depth.shape)
            positions, is_visible = compute_correspondences(view, source, rows, columns)
            errors.append(compute_warp_errors(image, source.pixels.float(), positions)[is_visible])
        grams = losses.compute_image_grams(vgg, image / 255)
        mean_grams = losses.blend_grams(mean_grams, grams, 1 / count)
    contrasts = [view.pixels.float().std((1, 2)).mean() for view in depth_views]
    return {
        "warp error (levels)": float(torch.cat(errors).mean()),
        "style loss": f"{losses.compute_style_loss(mean_grams, style_grams):.3f}",
        "stddev (levels)": float(torch.stack(contrasts).mean()),
    }


def compute_position_error(model: relievo.Model, original: relievo.Model) -> float:
    """Returns the RMS error after a similarity fit, as a fraction of the cameras' spread."""
    center_by_name = {image.name: image.center for image in original.images}
    centers = np.array([(image.center, center_by_name[image.name]) for image in model.images])
    centers -= centers.mean(0)
    actual, expected = (points / np.linalg.norm(points) for points in centers.swapaxes(0, 1))
    left, values, right = np.linalg.svd(actual.T @ expected)
    values[-1] *= np.sign(np.linalg.det(left @ right))
    return float(np.sqrt(max(0, 1 - values.sum() ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reconstruction_directory", type=Path)
    parser.add_argument("style_path", type=Path)
    parser.add_argument("output_directory", type=Path, help="existing results in it are reused")
    parser.add_argument("--options", type=json.loads, default={}, help='such as {"steps": 500}')
    arguments = parser.parse_args()
    options = StyleOptions(**arguments.options)

    directories = find_source_directories(arguments.reconstruction_directory, None, None)
    model = relievo.read_model(directories.reconstruction)
    geometry = compute_geometry(read_registered_images(directories, model), model, options, False)
    vgg = load_vgg(None, torch.device("cpu"))
    style = read_style(arguments.style_path, options.style_size)
    style_grams = losses.compute_image_grams(vgg, style)
    metrics = measure_views(geometry.views, geometry, vgg, style_grams, options.size)
    rows: list[TableRow] = [{"images": "original", **metrics}]
    for name, weight in (("multi-view", options.geometry_weight), ("independent", 0)):
        directory = arguments.output_directory / name
        row: TableRow = {"images": name}
        if not (directory / "model.glb").exists():
            start_time_s = time.process_time()
            run_options = replace(options, geometry_weight=weight)
            stylize_reconstruction(
                directories.reconstruction, arguments.style_path, directory, run_options
            )
            row["CPU time (s)"] = time.process_time() - start_time_s
        images = relievo.read_images(directory / "images")
        views = relievo.undistort(images, model, **geometry.view_options)
        rows.append(row | measure_views(views, geometry, vgg, style_grams, options.size))

    result = relievo.reconstruct(
        arguments.output_directory / "multi-view/images",
        arguments.output_directory / "reconstruction",
        quality="draft",
        until="cloud",
        threads=options.threads or None,
    )
    print_table(rows)
    print(
        f"\nFrom the multi-view images: {result.registered_image_count} of {len(model.images)} "
        f"registered, {100 * compute_position_error(result.read_model(), model):.3f}% position "
        f"error, {result.point_count} points, verdict {result.verdict and result.verdict.level}"
    )


if __name__ == "__main__":
    main()
