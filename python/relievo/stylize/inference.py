"""Applies the style network to full-resolution images."""

import numpy as np
import torch

from relievo.stylize import rasters
from relievo.stylize.network import RECEPTIVE_RADIUS_PX, StyleNetwork
from relievo.stylize.rasters import Pixels

TILE_SIZE_PX = 16 * RECEPTIVE_RADIUS_PX


@torch.no_grad()
def stylize_pixels(
    network: StyleNetwork,
    pixels: Pixels,
    scale: float,
    *,
    is_panorama: bool = False,
    tile_size: int = TILE_SIZE_PX,
) -> Pixels:
    """Stylizes `pixels` at the `scale` of training, and restores the luminance detail above it."""
    reduced = rasters.convert_to_tensor(rasters.resize_pixels(pixels, scale))
    device = next(network.parameters()).device
    stylized = rasters.apply_tiled(
        lambda tile: network(tile[None].to(device))[0].cpu(),
        reduced,
        tile_size,
        RECEPTIVE_RADIUS_PX,
        is_panorama=is_panorama,
    )
    difference = stylized - reduced.mean(0)
    height, width = pixels.shape[:2]
    scales = torch.tensor([reduced.shape[2] / width, reduced.shape[1] / height])
    result = np.empty_like(pixels)
    for rows, columns in rasters.iterate_tiles(width, height, tile_size):
        luminance = rasters.convert_to_tensor(pixels[rows, columns]).mean(0)
        positions = rasters.create_pixel_grid(rows, columns) * scales
        result[rows, columns] = rasters.convert_to_pixels(
            luminance + rasters.sample_image(difference, positions)
        )
    return result
