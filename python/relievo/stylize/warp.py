"""Correspondences between views with known depth."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import relievo
from relievo.stylize.rasters import create_pixel_grid, resize_pixels, sample_image

MAX_RELATIVE_DEPTH_ERROR = 0.01


@dataclass(frozen=True, eq=False)
class DepthView:
    """A pinhole view. `pixels` is (3, height, width) uint8, and `depth` is 0 where unknown."""

    pixels: Tensor
    depth: Tensor
    mask: Tensor
    calibration_matrix: NDArray[np.float64]
    cam_from_world: NDArray[np.float64]
    source_indices: tuple[int, ...]


def create_depth_view(view: relievo.View, depth_map: relievo.DepthMap, size: int) -> DepthView:
    """Reduces `view` to a long side of at most `size` pixels."""
    camera = view.camera
    pixels = resize_pixels(view.pixels, min(1, size / max(camera.width, camera.height)))
    height, width = pixels.shape[:2]
    scales = (width / camera.width, height / camera.height)
    positions = create_pixel_grid(slice(0, height), slice(0, width)) / torch.tensor(scales)

    def resample_channel(channel: NDArray[np.generic], mode: str) -> Tensor:
        return sample_image(torch.from_numpy(channel.astype(np.float32))[None], positions, mode)[0]

    # Interpolation is exact on slanted surfaces, but wrong across discontinuities and holes.
    depth = resample_channel(depth_map.depth, "bilinear")
    depth *= _is_consistent(depth, resample_channel(depth_map.depth, "nearest"))
    mask = view.mask
    return DepthView(
        torch.from_numpy(pixels).permute(2, 0, 1),
        depth,
        torch.ones_like(depth).bool() if mask is None else resample_channel(mask, "nearest") > 0,
        np.diag([*scales, 1]) @ camera.calibration_matrix,
        view.cam_from_world,
        view.source_indices,
    )


def _is_consistent(depth: Tensor, other_depth: Tensor) -> Tensor:
    return (depth - other_depth).abs() < MAX_RELATIVE_DEPTH_ERROR * other_depth


def compute_correspondences(
    reference: DepthView, source: DepthView, rows: slice, columns: slice
) -> tuple[Tensor, Tensor]:
    """Returns the positions in `source` of those pixels of `reference`, and their visibility."""
    source_from_reference = source.cam_from_world @ np.linalg.inv(reference.cam_from_world)
    projection = source.calibration_matrix @ source_from_reference[:3]
    projection[:, :3] = projection[:, :3] @ np.linalg.inv(reference.calibration_matrix)
    matrix = torch.from_numpy(projection).float()

    depth = reference.depth[rows, columns]
    rays = create_pixel_grid(rows, columns) @ matrix[:, :2].T + matrix[:, 2]
    points = rays * depth[..., None] + matrix[:, 3]
    is_visible = (depth > 0) & (points[..., 2] > 0)
    positions = torch.where(is_visible[..., None], points[..., :2] / points[..., 2:], -1)
    height, width = source.depth.shape
    is_visible &= ((positions > 0) & (positions < torch.tensor([width, height]))).all(-1)
    source_depth = sample_image(source.depth[None], positions, "nearest")[0]
    return positions, is_visible & _is_consistent(points[..., 2], source_depth)


def compute_warp_errors(reference_image: Tensor, source_image: Tensor, positions: Tensor) -> Tensor:
    """Returns the absolute difference at each pixel, averaged over the color channels."""
    return (sample_image(source_image, positions) - reference_image).abs().mean(0)
