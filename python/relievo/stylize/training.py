"""Tunes the style network on crops of one reconstruction's views."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import trange

from relievo.errors import ProcessingError
from relievo.progress import logger
from relievo.stylize import losses
from relievo.stylize.colors import fit_color_transfer
from relievo.stylize.losses import CROP_SIZE_PX
from relievo.stylize.network import StyleNetwork
from relievo.stylize.optimizer import NetworkOptimizer
from relievo.stylize.options import StyleOptions
from relievo.stylize.rasters import blur_image, extract_crop
from relievo.stylize.vgg import Vgg
from relievo.stylize.warp import DepthView, compute_correspondences, compute_warp_errors

MARGIN_PX = 8  # Context around a crop, to which no loss applies.
SOURCE_VIEW_COUNT = 4
COLOR_SAMPLE_COUNT = 200_000
WARMUP_STEP_COUNT = 20
CONTENT_WEIGHT = 0.01
STRUCTURE_WEIGHT = 0.2
# The style loss applies to a running mean of Gram matrices, in which a crop has this weight.
# Otherwise each small crop would have to show all the colors of the style.
GRAM_UPDATE_WEIGHT = 0.2


@dataclass(frozen=True)
class CropPair:
    """Two crops with margins, and the positions in the second of the first one's inner pixels."""

    images: Tensor
    positions: Tensor
    is_visible: Tensor


def _sample_scene_colors(views: Sequence[DepthView]) -> Tensor:
    stride = max(1, sum(int(view.mask.sum()) for view in views) // COLOR_SAMPLE_COUNT)
    return torch.cat([view.pixels[:, view.mask].T[::stride] / 255 for view in views])


def _sample_crop_origin(view: DepthView, generator: np.random.Generator) -> tuple[int, int]:
    """Returns the first of a few random crops that is unmasked, or else the least masked one."""
    limits = np.maximum(0, np.array(view.mask.shape[::-1]) - CROP_SIZE_PX)
    origins = generator.integers(limits + 1, size=(8, 2)).tolist()
    left, top = max(
        origins, key=lambda xy: int(view.mask[xy[1] :, xy[0] :][:CROP_SIZE_PX, :CROP_SIZE_PX].sum())
    )
    return left, top


def sample_crop_pair(views: Sequence[DepthView], generator: np.random.Generator) -> CropPair:
    reference = views[int(generator.integers(len(views)))]
    left, top = _sample_crop_origin(reference, generator)
    height, width = (min(CROP_SIZE_PX, side) for side in reference.depth.shape)
    source_indices = reference.source_indices[:SOURCE_VIEW_COUNT]
    source = views[int(generator.choice(source_indices))] if source_indices else reference
    positions, is_visible = compute_correspondences(
        reference, source, slice(top, top + height), slice(left, left + width)
    )
    source_origin = torch.zeros(2)
    if is_visible.any():
        source_origin = (positions[is_visible].median(0).values - CROP_SIZE_PX / 2).round()
    positions = positions - source_origin + MARGIN_PX
    size = CROP_SIZE_PX + 2 * MARGIN_PX
    is_visible &= ((positions > MARGIN_PX / 2) & (positions < size - MARGIN_PX / 2)).all(-1)
    crops = [
        extract_crop(view.pixels, x - MARGIN_PX, y - MARGIN_PX, size, size)
        for view, (x, y) in ((reference, (left, top)), (source, source_origin.int().tolist()))
    ]
    return CropPair(torch.stack(crops) / 255, positions, is_visible)


def _compute_geometry_loss(reference: Tensor, source: Tensor, pair: CropPair) -> Tensor:
    height, width = pair.is_visible.shape
    errors = compute_warp_errors(reference[:, :height, :width], source, pair.positions)
    # This factor is 1, but its gradient cancels the reward for merely lowering the contrast.
    contrast = (reference - blur_image(reference, 7)).abs().mean() + 1e-3
    return (errors * pair.is_visible.to(errors)).mean() * (contrast.detach() / contrast).sqrt()


def train_network(
    views: Sequence[DepthView], style: Tensor, vgg: Vgg, options: StyleOptions, progress: bool
) -> StyleNetwork:
    """Trains on the device of the (3, height, width) `style`."""
    scene_colors = _sample_scene_colors(views)
    if len(scene_colors) == 0:
        raise ProcessingError("the masks exclude all pixels of the registered images")
    color_transfer = fit_color_transfer(scene_colors, style.flatten(1).T.cpu())
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(options.seed)
        network = StyleNetwork(color_transfer).to(style.device)
    nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
    generator = np.random.default_rng(options.seed)
    optimizer = NetworkOptimizer(network)
    style_grams = losses.compute_image_grams(vgg, style)
    mean_grams: list[Tensor] = []
    inner = slice(MARGIN_PX, -MARGIN_PX)

    for step in trange(options.steps, desc="training", leave=False, disable=not progress):
        pair = sample_crop_pair(views, generator)
        has_geometry_loss = options.geometry_weight > 0 and bool(pair.is_visible.any())
        images = pair.images[: 2 if has_geometry_loss else 1].to(style.device)
        outputs = network(images)
        stylized = outputs[0, :, inner, inner]
        content = color_transfer.apply(images[0, :, inner, inner]).clamp(0, 1)
        features = vgg.compute_features(stylized)
        grams = losses.compute_grams(features)
        mean_grams = losses.blend_grams(mean_grams, grams, GRAM_UPDATE_WEIGHT)
        style_loss = losses.compute_style_loss(mean_grams, style_grams)
        loss = (
            options.style_weight / GRAM_UPDATE_WEIGHT * style_loss
            + CONTENT_WEIGHT * losses.compute_content_loss(vgg, features, content)
            + STRUCTURE_WEIGHT * losses.compute_structure_loss(stylized, content)
            + (stylized - stylized.clamp(0, 1)).abs().mean()
        )
        if has_geometry_loss:
            loss += options.geometry_weight * _compute_geometry_loss(stylized, outputs[1], pair)
        if not math.isfinite(loss.item()):
            raise ProcessingError(f"the loss is {loss.item()} at training step {step}")
        torch.autograd.backward(loss)
        optimizer.apply_gradients(min((step + 1) / WARMUP_STEP_COUNT, 1 - step / options.steps))
        if not progress and (step + 1) % math.ceil(options.steps / 10) == 0:
            logger.info("training %d/%d", step + 1, options.steps)
    return network
