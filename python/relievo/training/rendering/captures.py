"""Places the cameras of a rectified pair, or of a reference view and its sources."""

import dataclasses

import numpy as np
import torch
from torch import Tensor

from relievo.training.networks.pair_network import MAX_DISPARITY
from relievo.training.rendering.layout import PinholeView, make_rotation, sample_log_uniform
from relievo.training.rendering.scene import Scene
from relievo.training.rendering.shapes import Array

LABEL_COUNT = 160  # The true labels of `capture_views` lie mostly between 0 and this.


def convert_to_gray(images: Tensor) -> Tensor:
    red, green, blue = images.float().split(1, -3)
    return (0.299 * red + 0.587 * green + 0.114 * blue).round().byte()


def capture_pair(scene: Scene, random: np.random.Generator) -> dict[str, Tensor]:
    """Returns gray `images` and their `disparities`, each [2, 1, H, W]; NaN for the sky."""
    left = scene.view
    max_disparity = min(sample_log_uniform(random, 14, 130), 0.8 * MAX_DISPARITY)
    disparity_scale = max_disparity / max(scene.measure_inverse_depths([0.98])[0], 1e-2)
    offset = left.cam_from_world[0] * disparity_scale / left.focal_length
    right = dataclasses.replace(left, center=left.center + offset)
    images, inverse_depths = map(torch.stack, zip(*map(scene.render, (left, right)), strict=True))
    disparities = (inverse_depths * disparity_scale).masked_fill(inverse_depths == 0, torch.nan)
    return {"images": convert_to_gray(images), "disparities": disparities.clamp(max=999).half()}


def compute_projection(reference: PinholeView, source: PinholeView) -> Array:
    """Returns the 3x4 matrix that maps (x, y, 1, inverse depth) to a homogeneous source pixel."""
    matrix = source.get_projection()
    rotation = matrix @ np.linalg.inv(reference.get_projection())
    return np.column_stack([rotation, matrix @ (reference.center - source.center)])


def capture_views(
    scene: Scene, random: np.random.Generator, source_count: int
) -> dict[str, Tensor]:
    """Returns RGB `images`, the reference first, with the `projections` and the true `labels`."""
    reference = scene.view
    far, middle, near = np.array(scene.measure_inverse_depths([0.02, 0.6, 0.98])) + [0, 1e-2, 2e-2]
    label_range = random.uniform(0.3, 0.9) * LABEL_COUNT
    baseline = min(label_range / (reference.focal_length * (near - far)), 0.35 / middle)
    views = [reference]
    for _ in range(source_count):
        direction = random.normal(0, [1, 0.5, 0.3])
        offset = direction / np.linalg.norm(direction) * baseline * random.uniform(0.4, 1.4)
        # The source turns toward the middle of the scene.
        x, y, z = np.array([0, 0, 1 / middle]) - offset * random.uniform(0.6, 1.1)
        rotation = (
            make_rotation(2, random.normal(0, 0.1))
            @ make_rotation(0, np.arctan2(y, np.hypot(x, z)))
            @ make_rotation(1, -np.arctan2(x, z))
        )
        center = reference.center + offset @ reference.cam_from_world
        views.append(
            dataclasses.replace(
                reference,
                cam_from_world=rotation @ reference.cam_from_world,
                center=np.maximum(center, [-np.inf, -np.inf, 0.3]),
            )
        )
    projections = np.stack([compute_projection(reference, view) for view in views[1:]])
    points = projections @ [reference.width / 2, reference.height / 2, 1, middle]
    motions = projections[:, :2, 3] - points[:, :2] / points[:, 2:] * projections[:, 2:, 3]
    label_scale = np.linalg.norm(motions / points[:, 2:], axis=1).mean()
    margin = max(LABEL_COUNT - 4 - label_scale * (near - far), 0) * random.random()
    origin = far - margin / label_scale  # The inverse depth of label 0.
    projections[..., 2] += origin * projections[..., 3]
    projections[..., 3] /= label_scale
    images, inverse_depths = zip(*map(scene.render, views), strict=True)
    labels = (inverse_depths[0] - origin) * label_scale
    return {
        "images": torch.stack(images),
        "projections": torch.from_numpy(projections).float(),
        "labels": labels.masked_fill(inverse_depths[0] == 0, torch.nan),
    }
