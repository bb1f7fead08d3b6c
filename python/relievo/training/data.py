"""Samples of rendered scenes and of Middlebury's pairs. An index determines each sample."""

import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from relievo.training.rendering.captures import capture_pair, capture_views
from relievo.training.rendering.scene import Library, Scene

Sample = dict[str, Tensor]

PAIR_SIZE = (640, 384)
VIEW_SIZE = (448, 320)
SOURCE_COUNT = 3
REAL_PAIR_PERIOD = 5  # Every fifth training pair is a real one.
VALIDATION_PERIOD = 5  # Every fifth real scene is held out.


@dataclasses.dataclass
class DataSource:
    """Negative indices select validation samples, which training never uses.

    Of the validation pairs, the even ones are real.
    """

    assets_path: Path
    pair_directory: Path | None
    cache_directory: Path | None
    scene_count: int
    seed: int
    device: torch.device

    @functools.cached_property
    def library(self) -> Library:
        return Library(self.assets_path, self.device)

    def create_generator(self, index: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, abs(index), int(index < 0)])

    def render(
        self,
        kind: str,
        index: int,
        size: tuple[int, int],
        capture: Callable[[Scene, np.random.Generator], Sample],
    ) -> Sample:
        index = index if index < 0 else index % self.scene_count
        name = f"{kind}-{self.seed}-{index}.pt"
        path = self.cache_directory / name if self.cache_directory else None
        if path and path.exists():
            return dict(torch.load(path))
        random = self.create_generator(index)
        tensors = capture(Scene(self.library, random, *size), random)
        sample = {key: tensor.cpu() for key, tensor in tensors.items()}
        if path:  # Concurrent training runs may share the directory.
            temporary_path = path.with_suffix(f".{os.getpid()}")
            torch.save(sample, temporary_path)
            temporary_path.replace(path)
        return sample

    def load_views(self, index: int) -> Sample:
        capture = functools.partial(capture_views, source_count=SOURCE_COUNT)
        return self.render("views", index, VIEW_SIZE, capture)

    def load_pair(self, index: int) -> Sample:
        """Returns gray `images` [2, 1, H, W] and the left image's `truth` [1, H, W]."""
        random = self.create_generator(index)
        is_real = index % 2 == 0 if index < 0 else index % REAL_PAIR_PERIOD == 0
        if is_real and self.pair_directory:
            directories = sorted(path.parent for path in self.pair_directory.glob("*/disp1.png"))
            directories = [
                path
                for i, path in enumerate(directories)
                if (i % VALIDATION_PERIOD == VALIDATION_PERIOD - 1) == (index < 0)
            ]
            if not directories:
                raise ValueError(f"{self.pair_directory} needs {VALIDATION_PERIOD} or more scenes")
            pair = read_real_pair(directories[random.integers(len(directories))], random)
        else:
            pair = self.render("pair", index, PAIR_SIZE, capture_pair)
        images, disparities = pair["images"], pair["disparities"]
        if random.random() < 0.5:  # The mirrored right image is a left image.
            images, disparities = images.flip(0, 3), disparities.flip(0, 3)
        if is_real and random.random() < 0.5:
            images, disparities = images.flip(2), disparities.flip(2)
        return {"images": images, "truth": disparities[0].clone()}


def read_real_pair(directory: Path, random: np.random.Generator) -> Sample:
    """Reads a scene of Middlebury 2005 or 2006 at third size, at a random scale and offset."""

    def read_views(prefix: str) -> Tensor:
        paths = (directory / f"{prefix}{view}.png" for view in (1, 5))
        arrays = [np.asarray(Image.open(path).convert("L")) for path in paths]
        return torch.from_numpy(np.stack(arrays)).unsqueeze(1).float()

    images, disparities = read_views("view"), read_views("disp") / 3
    disparities[disparities == 0] = torch.nan
    size = [round(length * random.uniform(0.8, 1.3)) for length in images.shape[2:]]
    disparities = functional.interpolate(disparities, size, mode="nearest-exact")
    disparities *= size[1] / images.shape[3]
    images = functional.interpolate(images, size, mode="bicubic", antialias=True)
    offset = int(random.random() * float(disparities.nan_to_num(size[1]).min()))

    def crop(views: Tensor) -> Tensor:
        return torch.stack([views[0, ..., offset:], views[1, ..., : size[1] - offset]])

    return {
        "images": crop(images).round().clamp(0, 255).byte(),
        "disparities": (crop(disparities) - offset).half(),
    }
