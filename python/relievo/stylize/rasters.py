"""Conversion, cropping, resizing and tiling of (channels, height, width) tensors."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import PIL.Image
import torch
from numpy.typing import NDArray
from torch import Tensor

Pixels = NDArray[np.uint8]
"""(height, width, 3) RGB."""


def convert_to_tensor(pixels: Pixels) -> Tensor:
    """Returns (3, height, width) intensities from 0 to 1."""
    return torch.from_numpy(pixels.astype(np.float32)).permute(2, 0, 1) / 255


def convert_to_pixels(image: Tensor) -> Pixels:
    return (image.clamp(0, 1) * 255).round().byte().permute(1, 2, 0).cpu().numpy()


def resize_pixels(pixels: Pixels, scale: float) -> Pixels:
    width, height = (max(1, round(side * scale)) for side in pixels.shape[1::-1])
    image = PIL.Image.fromarray(pixels)
    return np.array(image.resize((width, height), PIL.Image.Resampling.LANCZOS))


def blur_image(image: Tensor, window_size: int) -> Tensor:
    return torch.nn.functional.avg_pool2d(
        image, window_size, stride=1, padding=window_size // 2, count_include_pad=False
    )


def extract_crop(
    image: Tensor, left: int, top: int, width: int, height: int, *, is_panorama: bool = False
) -> Tensor:
    """Mirrors `image` where the crop exceeds it. A panorama wraps around horizontally instead."""

    def list_indices(start: int, count: int, side: int, is_periodic: bool) -> Tensor:
        indices = torch.arange(start, start + count, device=image.device)
        if is_periodic:
            return indices % side
        indices %= 2 * side
        return torch.minimum(indices, 2 * side - 1 - indices)

    rows = list_indices(top, height, image.shape[-2], False)
    columns = list_indices(left, width, image.shape[-1], is_panorama)
    return image[..., rows[:, None], columns]


def iterate_tiles(width: int, height: int, tile_size: int) -> Iterator[tuple[slice, slice]]:
    """Yields the rows and the columns of each tile."""
    for top, left in itertools.product(range(0, height, tile_size), range(0, width, tile_size)):
        yield slice(top, min(height, top + tile_size)), slice(left, min(width, left + tile_size))


def apply_tiled(
    function: Callable[[Tensor], Tensor],
    image: Tensor,
    tile_size: int,
    halo: int,
    *,
    is_panorama: bool = False,
) -> Tensor:
    """Applies the shape-preserving `function`, whose receptive radius is at most `halo`.

    `halo` and `tile_size` must be multiples of its stride. Its inputs are multiples of `halo`.
    """
    result = torch.empty_like(image)
    for rows, columns in iterate_tiles(image.shape[2], image.shape[1], tile_size):
        width, height = columns.stop - columns.start, rows.stop - rows.start
        tile = extract_crop(
            image,
            columns.start - halo,
            rows.start - halo,
            width + -width % halo + 2 * halo,
            height + -height % halo + 2 * halo,
            is_panorama=is_panorama,
        )
        result[:, rows, columns] = function(tile)[:, halo : halo + height, halo : halo + width]
    return result


def create_pixel_grid(rows: slice, columns: slice) -> Tensor:
    """Returns the (height, width, 2) centers (x, y) of those pixels. The first is (0.5, 0.5)."""
    x, y = (torch.arange(axis.start, axis.stop) + 0.5 for axis in (columns, rows))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)


def sample_image(image: Tensor, positions: Tensor, mode: str = "bicubic") -> Tensor:
    """Interpolates `image` at (height, width, 2) `positions`, clamped to its border."""
    size = positions.new_tensor([image.shape[2], image.shape[1]])
    grid = (2 * positions / size - 1).to(image.device)
    return torch.nn.functional.grid_sample(
        image[None], grid[None], mode, padding_mode="border", align_corners=False
    )[0]
