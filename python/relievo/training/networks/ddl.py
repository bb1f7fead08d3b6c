"""DDL-MVS (Ibrahimli et al. 2023): a head that predicts bimodal depths and their discontinuities.

The backbone is a trained, frozen `MvsNet`. Each mode is a convex combination of nearby labels plus
a residual, so that it reaches the other surface at a step of any height.
"""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from relievo.training.networks.estimate import (
    Estimate,
    compute_confidence_loss,
    compute_masked_mean,
    compute_robust_loss,
    find_discontinuities,
)
from relievo.training.networks.layers import (
    Hourglass,
    gather_neighbors,
    make_convolution,
    normalize_images,
)
from relievo.training.networks.mvsnet import MvsNet

DILATIONS = (2, 6)
CANDIDATE_COUNT = 9 * len(DILATIONS)
MIN_SCALE = 0.1  # Of a mode's Laplace distribution, in labels.


class DdlMvs(MvsNet):
    def __init__(self) -> None:
        super().__init__()
        self.requires_grad_(False)
        self.head = nn.Sequential(
            make_convolution(2 * CANDIDATE_COUNT + 12, 24, kernel_size=1),
            make_convolution(24, 24),
            Hourglass((24, 32, 48, 64)),
            make_convolution(24, 24),
            nn.Conv2d(24, 2 * CANDIDATE_COUNT + 7, 1),
        )

    def train(self, mode: bool = True) -> Self:
        super().train(False)
        self.head.train(mode)
        return self

    def estimate(self, *inputs: Tensor) -> Estimate:
        backbone = super().estimate(*inputs)
        label, confidence = backbone.value, backbone.confidence_logit.float().sigmoid()
        offsets = torch.cat([gather_neighbors(label, 9, step) for step in DILATIONS], 1) - label
        features = [normalize_images(inputs[0]), offsets.tanh(), (offsets / 8).tanh(), confidence]
        features.append(gather_neighbors(label, 5)[:, 1:].sub(label).tanh())
        features.append(backbone.confidence_logit.float() / 4)
        outputs = self.head(torch.cat(features, 1)).float()
        logits, residuals, log_scales, mixing_logit, edge_logit, confidence_logit = outputs.split(
            [2 * CANDIDATE_COUNT, 2, 2, 1, 1, 1], 1
        )
        # These biases start the modes on the nearer and the farther surface.
        bias = torch.stack([(offsets / 4).tanh(), -(offsets / 4).tanh()], 1)
        weights = (2 * logits.unflatten(1, (2, -1)) + bias).softmax(2)
        means = label + (weights * offsets.unsqueeze(1)).sum(2) + 0.5 * residuals
        scales = MIN_SCALE + log_scales.clamp(max=5).exp()
        log_weights = torch.cat([mixing_logit, -mixing_logit], 1).log_softmax(1)
        log_peaks = log_weights - scales.log()
        value = torch.where(log_peaks[:, :1] > log_peaks[:, 1:], means[:, :1], means[:, 1:])
        return Estimate(value, 2 * confidence_logit, [means, scales, log_peaks, edge_logit])

    def compute_loss(self, estimate: Estimate, truth: Tensor) -> Tensor:
        means, scales, log_peaks, edge_logit = estimate.intermediates
        log_densities = log_peaks - (means - truth.nan_to_num()).abs() / scales
        is_edge = find_discontinuities(truth, 1).float()
        return (
            0.3 * compute_masked_mean(-log_densities.logsumexp(1, keepdim=True), truth.isfinite())
            + compute_robust_loss(estimate.value, truth)
            + 0.5 * functional.binary_cross_entropy_with_logits(edge_logit, is_edge)
            + 0.5 * compute_confidence_loss(estimate, truth, torch.ones_like(truth))
        )
