"""For each network: how its samples are loaded and batched, and its default schedule."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import relievo
from relievo.training.data import DataSource, Sample
from relievo.training.defects import add_defects
from relievo.training.networks.accurate_cost import AccurateCost
from relievo.training.networks.ddl import DdlMvs
from relievo.training.networks.dispnet import DispNet
from relievo.training.networks.estimate import Estimator
from relievo.training.networks.gcnet import GcNet
from relievo.training.networks.mvsnet import STRIDES, MvsNet
from relievo.training.networks.refiner import Refiner
from relievo.training.rendering.captures import LABEL_COUNT

# The network's inputs and the ground truth, by name.
Batch = dict[str, Tensor]
CropSize = tuple[int, int]  # Height and width.


def crop_randomly(
    samples: Sequence[Sample], size: CropSize, random: np.random.Generator
) -> tuple[Sample, Tensor]:
    """Returns the stacked crops of each entry, and their [N, 2] left and top coordinates."""
    crops: list[Sample] = []
    corners = []
    for sample in samples:
        height, width = next(iter(sample.values())).shape[-2:]
        if width < size[1]:  # A narrow real pair.
            sample = {key: pad_right(value, size[1] - width) for key, value in sample.items()}
        top = random.integers(height - size[0] + 1)
        left = random.integers(max(width - size[1], 0) + 1)
        corners.append([left, top])
        rows, columns = slice(top, top + size[0]), slice(left, left + size[1])
        crops.append({key: value[..., rows, columns] for key, value in sample.items()})
    stacked = {key: torch.stack([crop[key] for crop in crops]) for key in crops[0]}
    return stacked, torch.tensor(corners)


def pad_right(tensor: Tensor, column_count: int) -> Tensor:
    value = torch.nan if tensor.is_floating_point() else 0
    return functional.pad(tensor, [0, column_count], value=value)


def make_pair_batch(
    samples: Sequence[Sample], size: CropSize, random: np.random.Generator
) -> Batch:
    crops, _ = crop_randomly(samples, size, random)
    left, right = add_defects(crops["images"]).unbind(1)
    return {"left": left, "right": right, "truth": crops["truth"].float()}


def load_matched_pair(source: DataSource, index: int) -> Sample:
    """Adds defects to a pair, and matches it with the default method."""
    pair = source.load_pair(index)
    random = source.create_generator(index)
    torch.manual_seed(int(random.integers(2**62)))
    images = add_defects(pair["images"].unsqueeze(0))[0].byte()
    max_disparity = min(float(pair["truth"].nan_to_num().max()), 200) * random.uniform(1, 1.6) + 4
    left, right = images[:, 0].numpy()
    result = relievo.compute_disparity(
        left, right, max_disparity=int(max_disparity), refine="none", device="cpu", threads=1
    )
    return {
        "image": images[0].clone(),
        "disparity": torch.tensor(result.disparity).unsqueeze(0).half(),
        "confidence": torch.tensor(255 * result.confidence).unsqueeze(0).round().byte(),
        "truth": pair["truth"],
    }


def make_refiner_batch(
    samples: Sequence[Sample], size: CropSize, random: np.random.Generator
) -> Batch:
    batch = {key: value.float() for key, value in crop_randomly(samples, size, random)[0].items()}
    batch["disparity"].nan_to_num_(0, 0, 0)
    batch["confidence"] /= 255
    return batch


def make_view_batch(
    samples: Sequence[Sample], size: CropSize, random: np.random.Generator
) -> Batch:
    images = add_defects(torch.stack([sample["images"] for sample in samples]))
    references = [
        {"reference": views[0], "truth": sample["labels"]}
        for views, sample in zip(images, samples, strict=True)
    ]
    batch, corners = crop_randomly(references, size, random)
    projections = torch.stack([sample["projections"] for sample in samples])
    offsets = corners.to(projections.device, non_blocking=True).view(-1, 1, 1, 2)
    projections[..., 2] += (projections[..., :2] * offsets).sum(3)
    return batch | {
        "sources": images[:, 1:].flatten(0, 1),
        "projections": projections.flatten(0, 1),
        "labels": torch.arange(0, LABEL_COUNT, STRIDES[0], device=images.device).float(),
    }


@dataclasses.dataclass(frozen=True)
class Task:
    file_name: str
    create_network: Callable[[], Estimator]
    load_sample: Callable[[DataSource, int], Sample]
    make_batch: Callable[[Sequence[Sample], CropSize, np.random.Generator], Batch]
    crop_size: CropSize
    batch_size: int
    step_count: int

    @property
    def uses_real_pairs(self) -> bool:
        return self.load_sample is not DataSource.load_views


TASKS = {
    "refiner": Task(
        "refiner.onnx", Refiner, load_matched_pair, make_refiner_batch, (256, 320), 24, 20_000
    ),
    "dispnet": Task(
        "dispnet.onnx", DispNet, DataSource.load_pair, make_pair_batch, (224, 448), 8, 8_000
    ),
    "gcnet": Task("gcnet.onnx", GcNet, DataSource.load_pair, make_pair_batch, (192, 448), 6, 6_000),
    "accurate-cost": Task(
        "accurate_cost.bin",
        AccurateCost,
        DataSource.load_pair,
        make_pair_batch,
        (48, 352),
        12,
        8_000,
    ),
    "mvsnet": Task(
        "mvsnet.onnx", MvsNet, DataSource.load_views, make_view_batch, (192, 256), 4, 6_000
    ),
    "ddl": Task("ddl.onnx", DdlMvs, DataSource.load_views, make_view_batch, (192, 256), 6, 3_000),
}
