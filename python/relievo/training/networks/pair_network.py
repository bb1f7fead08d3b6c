"""What DispNetC and GC-Net share: a distribution over shifts at 1/4 size, and its upsampling."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relievo.training.networks.estimate import (
    Estimate,
    Estimator,
    compute_confidence_loss,
    compute_index_loss,
    compute_robust_loss,
    downsample_truth,
)
from relievo.training.networks.layers import (
    DifferenceFilter,
    combine_neighbors,
    locate_peak,
    make_convolution,
)

FEATURE_STRIDE = 4
SHIFT_COUNT = 40
MAX_DISPARITY = 152


def stack_shifts(features: Tensor) -> Tensor:
    """Maps [B, C, H, W] to [B, C, `SHIFT_COUNT`, H, W], shifted to the right by each index."""
    padded = functional.pad(features, [SHIFT_COUNT, 1])
    return torch.stack([padded[..., SHIFT_COUNT - i : -1 - i] for i in range(SHIFT_COUNT)], 2)


class PairNetwork(Estimator):
    input_names = ("left", "right")
    output_names = ("disparity", "confidence")

    def __init__(self, guide_count: int) -> None:
        super().__init__()
        self.differences = DifferenceFilter(1, 15, 3, stride=1, scale=2)
        self.upsampling = nn.Sequential(
            make_convolution(guide_count + 16, 48), nn.Conv2d(48, 10 * FEATURE_STRIDE**2, 1)
        )

    def match(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the logits of the shifts, and left features that guide the upsampling."""
        raise NotImplementedError

    def estimate(self, *inputs: Tensor) -> Estimate:
        logits, guide = self.match(*inputs)
        shift, mass = locate_peak(logits, radius=2)
        disparity = FEATURE_STRIDE * shift
        features = torch.cat([guide, self.differences(disparity.detach()), mass.detach()], 1)
        weights, confidence_logit = self.upsampling(features).split(9 * FEATURE_STRIDE**2, 1)
        return Estimate(
            functional.pixel_shuffle(combine_neighbors(disparity, weights, 9), FEATURE_STRIDE),
            functional.pixel_shuffle(confidence_logit, FEATURE_STRIDE),
            [logits],
        )

    def compute_loss(self, estimate: Estimate, truth: Tensor) -> Tensor:
        truth = truth.masked_fill(truth > MAX_DISPARITY, torch.nan)
        true_shift = downsample_truth(truth, FEATURE_STRIDE) / FEATURE_STRIDE
        return (
            compute_index_loss(estimate.intermediates[0], true_shift)
            + compute_robust_loss(estimate.value, truth, scale=1)
            + 0.2 * compute_confidence_loss(estimate, truth, truth.isfinite())
        )
