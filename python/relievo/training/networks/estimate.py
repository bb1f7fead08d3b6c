"""The interface and the losses of the networks that estimate a disparity or a label per pixel."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Estimate(NamedTuple):
    value: Tensor
    confidence_logit: Tensor
    intermediates: list[Tensor]  # Further supervised tensors, which only `compute_loss` interprets.


class Estimator(nn.Module):
    """The ground truth of `compute_loss` has the shape of the value, and is NaN where unknown."""

    input_names: tuple[str, ...]
    output_names: tuple[str, str]

    def estimate(self, *inputs: Tensor) -> Estimate:
        raise NotImplementedError

    def compute_loss(self, estimate: Estimate, truth: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        estimate = self.estimate(*inputs)
        return estimate.value, estimate.confidence_logit.float().sigmoid()


def compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def compute_robust_loss(value: Tensor, truth: Tensor, scale: float = 0.5) -> Tensor:
    """The loss is concave in the error, so that it favors either surface over their mean."""
    error = (value - truth.nan_to_num()).abs()
    return compute_masked_mean(torch.log1p(error / scale), truth.isfinite())


def compute_confidence_loss(estimate: Estimate, truth: Tensor, mask: Tensor) -> Tensor:
    is_correct = ((estimate.value - truth).abs() <= 1).float()
    losses = functional.binary_cross_entropy_with_logits(
        estimate.confidence_logit.float(), is_correct, reduction="none"
    )
    return compute_masked_mean(losses, mask)


def compute_index_loss(logits: Tensor, true_index: Tensor) -> Tensor:
    """Returns the cross-entropy along axis 1, interpolated at the fractional `true_index`."""
    last_index = logits.shape[1] - 1
    is_in_range = (true_index > -0.5) & (true_index < last_index + 0.5)
    indices = torch.arange(last_index + 1, device=logits.device).view(1, -1, 1, 1)
    weights = (1 - (indices - true_index.nan_to_num().clamp(0, last_index)).abs()).relu()
    losses = -(weights * logits.float().log_softmax(1)).sum(1, keepdim=True)
    return compute_masked_mean(losses, is_in_range)


def downsample_truth(truth: Tensor, factor: int) -> Tensor:
    """Returns the value at the center of each block; on a discontinuity, that of one side."""
    if factor == 1:
        return truth
    first = truth[..., factor // 2 - 1 :: factor, factor // 2 - 1 :: factor]
    second = truth[..., factor // 2 :: factor, factor // 2 :: factor]
    return torch.where((first - second).abs() < 1.5, (first + second) / 2, second)


def find_discontinuities(truth: Tensor, radius: int) -> Tensor:
    """Marks the pixels within `radius` of a step of more than 3 between adjacent pixels."""
    is_step_x = functional.pad((truth[..., 1:] - truth[..., :-1]).abs() > 3, [0, 1])
    is_step_y = functional.pad((truth[..., 1:, :] - truth[..., :-1, :]).abs() > 3, [0, 0, 0, 1])
    return functional.max_pool2d((is_step_x | is_step_y).float(), 2 * radius + 1, 1, radius) > 0
