"""A mipmapped set of textures, from images and procedural."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from relievo.training.rendering.assets import TEXTURE_SIZE

LEVEL_COUNT = 8


def generate_noise(random: np.random.Generator) -> NDArray[np.float64]:
    """Returns noise with a random power law and anisotropy, like asphalt, plaster or wood."""
    frequencies = np.fft.fftfreq(TEXTURE_SIZE)
    stretch = random.choice([1, 1, 1, 8])
    radii = np.hypot(frequencies[:, None] * stretch, frequencies) + 1 / TEXTURE_SIZE
    spectrum = np.fft.fft2(random.normal(size=radii.shape)) * radii ** -random.uniform(0.3, 1.5)
    noise = np.fft.ifft2(spectrum).real
    return np.asarray(0.5 + 0.16 * (noise - noise.mean()) / noise.std())


def generate_pattern(random: np.random.Generator) -> NDArray[np.float64]:
    """Returns tiles, stripes or sparse rectangles: edges that are no depth discontinuities."""
    pattern = np.full((TEXTURE_SIZE, TEXTURE_SIZE), random.random())
    if random.random() < 0.5:
        for axis_view in (pattern, pattern.T)[: random.integers(1, 3)]:
            period = random.choice([8, 16, 32, 64])
            is_line = np.arange(TEXTURE_SIZE) % period < random.integers(1, period // 2)
            axis_view[is_line] = random.random()
    else:
        for _ in range(random.integers(3, 40)):
            x, y = random.integers(0, TEXTURE_SIZE, 2)
            width, height = (2 ** random.uniform(1, 7, 2)).astype(int)
            pattern[y : y + height, x : x + width] = random.random()
    return pattern + random.uniform(0, 0.4) * (generate_noise(random) - 0.5)


class TextureSet:
    """The images come first, then as many noise textures as patterns."""

    def __init__(self, images: NDArray[np.uint8], device: torch.device) -> None:
        random = np.random.default_rng(0)
        self.image_count = len(images)
        self.noise_count = self.image_count // 10 + 1
        self.count = self.image_count + 2 * self.noise_count
        generators = [generate_noise] * self.noise_count + [generate_pattern] * self.noise_count
        procedural = torch.tensor(np.stack([generate(random) for generate in generators]))
        level = torch.cat(
            [
                torch.from_numpy(images).to(device).permute(0, 3, 1, 2) / 255,
                procedural.to(device).float().clamp(0, 1).unsqueeze(1).expand(-1, 3, -1, -1),
            ]
        )
        level -= level.mean((2, 3), keepdim=True)
        levels = []
        for _ in range(LEVEL_COUNT):
            levels.append(level.permute(0, 2, 3, 1).reshape(-1, 3).half())
            level = functional.avg_pool2d(level, 2)
        self.texels = torch.cat(levels)
        self.level_offsets = torch.tensor([0, *map(len, levels[:-1])], device=device).cumsum(0)

    def sample(self, indices: Tensor, coordinates: Tensor, footprints: Tensor) -> Tensor:
        """Returns the [P, 3] differences from the mean color, at [P, 2] `coordinates` in texels.

        `footprints` [P], the texels per pixel, select the level. Textures repeat by mirroring.
        """
        levels = footprints.log2().nan_to_num().round().clamp(0, LEVEL_COUNT - 1).long()
        sizes = TEXTURE_SIZE >> levels
        mirrored = (coordinates.nan_to_num(0, 0, 0) / TEXTURE_SIZE % 2 - 1).abs()
        positions = mirrored * (sizes.unsqueeze(1) - 1.001)
        x, y = positions.long().unbind(1)
        weight_x, weight_y = positions.frac().split(1, 1)
        first = self.level_offsets[levels] + (indices * sizes + y) * sizes + x
        top, bottom = (
            torch.lerp(self.texels[row].float(), self.texels[row + 1].float(), weight_x)
            for row in (first, first + sizes)
        )
        return torch.lerp(top, bottom, weight_y)
