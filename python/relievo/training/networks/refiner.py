"""The network of `--refine learned`.

It predicts weights rather than disparities. The encoder pools the disparities by their learned
reliability. Each decoder level chooses between the pooled disparity and the estimate from the
coarser level, and upsamples by convex combinations. An error of any size is thus replaced by a
disparity from its context, although no convolution runs at full resolution.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from relievo.training.networks.estimate import (
    Estimate,
    Estimator,
    compute_confidence_loss,
    compute_masked_mean,
    compute_robust_loss,
    downsample_truth,
)
from relievo.training.networks.layers import DifferenceFilter, combine_neighbors, make_convolution

CHANNEL_COUNTS = (16, 32, 48, 64, 96)  # From 1/2 to 1/32 of the resolution.
DIFFERENCE_COUNT = 8
NEIGHBOR_COUNT = 5


def pool_disparity(disparity: Tensor, logits: Tensor) -> Tensor:
    weights = logits.float().softmax(1)
    return (functional.pixel_unshuffle(disparity, 2) * weights).sum(1, keepdim=True)


def concatenate(features: Tensor, *others: Tensor) -> Tensor:
    return torch.cat([features, *(other.to(features.dtype) for other in others)], 1)


class EncoderLevel(nn.Module):
    def __init__(self, input_count: int, output_count: int) -> None:
        super().__init__()
        self.differences = DifferenceFilter(1, DIFFERENCE_COUNT, 4, stride=2, scale=2)
        self.downsampling = make_convolution(input_count, output_count - DIFFERENCE_COUNT, stride=2)
        self.convolution = make_convolution(output_count, output_count)
        self.pooling = nn.Conv2d(output_count, 4, 1)

    def forward(self, features: Tensor, disparity: Tensor) -> tuple[Tensor, Tensor]:
        features = self.convolution(
            concatenate(self.downsampling(features), self.differences(disparity))
        )
        return features, pool_disparity(disparity, self.pooling(features))


class DecoderLevel(nn.Module):
    def __init__(self, coarse_count: int, count: int, convolution_count: int) -> None:
        super().__init__()
        self.upsampling = nn.Conv2d(coarse_count, 4 * NEIGHBOR_COUNT, 1)
        self.projection = nn.Conv2d(coarse_count, count, 1)
        self.differences = DifferenceFilter(2, DIFFERENCE_COUNT, 3, stride=1, scale=2)
        self.convolutions = nn.Sequential(
            make_convolution(count + DIFFERENCE_COUNT, count),
            *(make_convolution(count, count) for _ in range(convolution_count - 1)),
        )
        self.selection = nn.Conv2d(count, 2, 1)

    def forward(
        self, coarse_features: Tensor, coarse_estimate: Tensor, skip: Tensor, pooled: Tensor
    ) -> tuple[Tensor, Tensor]:
        estimate = functional.pixel_shuffle(
            combine_neighbors(coarse_estimate, self.upsampling(coarse_features), NEIGHBOR_COUNT), 2
        )
        features = skip + functional.interpolate(self.projection(coarse_features), scale_factor=2)
        differences = self.differences(torch.cat([estimate, pooled], 1))
        features = self.convolutions(concatenate(features, differences))
        gate, residual = self.selection(features).float().split(1, 1)
        return features, estimate + gate.sigmoid() * (pooled - estimate) + 0.25 * residual


class Refiner(Estimator):
    input_names = ("image", "disparity", "confidence")
    output_names = ("refined_disparity", "refined_confidence")

    def __init__(self) -> None:
        super().__init__()
        count = CHANNEL_COUNTS[0]
        self.image_differences = DifferenceFilter(1, DIFFERENCE_COUNT, 4, stride=2, scale=0.2)
        self.disparity_differences = DifferenceFilter(1, DIFFERENCE_COUNT, 4, stride=2, scale=2)
        self.intensities = nn.Conv2d(2, 8, 2, stride=2)
        self.stem = make_convolution(2 * DIFFERENCE_COUNT + 8, count, kernel_size=1)
        self.pooling = nn.Conv2d(count, 4, 1)
        level_counts = list(itertools.pairwise(CHANNEL_COUNTS))
        self.encoders = nn.ModuleList(EncoderLevel(*counts) for counts in level_counts)
        self.bottleneck = make_convolution(CHANNEL_COUNTS[-1], CHANNEL_COUNTS[-1])
        self.decoders = nn.ModuleList(
            DecoderLevel(coarse, fine, convolution_count=1 if fine == CHANNEL_COUNTS[1] else 2)
            for fine, coarse in level_counts
        )
        self.upsampling = nn.Conv2d(count, 4 * NEIGHBOR_COUNT, 1)
        self.selection = nn.Conv2d(count + 8, 8, 1)

    def estimate(self, *inputs: Tensor) -> Estimate:
        image, disparity, confidence = inputs
        features = self.stem(
            concatenate(
                self.intensities(torch.cat([image / 128 - 1, 4 * confidence - 3], 1)),
                self.image_differences(image),
                self.disparity_differences(disparity),
            )
        )
        estimate = pool_disparity(disparity, self.pooling(features))
        skips = []
        for encoder in self.encoders:
            skips.append((features, estimate))
            features, estimate = encoder(features, estimate)
        features = self.bottleneck(features)
        level_estimates = []
        for decoder in reversed(self.decoders):
            level_estimates.append(estimate)
            features, estimate = decoder(features, estimate, *skips.pop())
        # From here on, four channels hold the four full-resolution pixels.
        upsampled = combine_neighbors(estimate, self.upsampling(features), NEIGHBOR_COUNT)
        difference = functional.pixel_unshuffle(disparity, 2) - upsampled
        distance = (0.3 * difference).tanh().abs()
        pixel_features = concatenate(features, distance, functional.pixel_unshuffle(confidence, 2))
        gate, confidence_logit = self.selection(pixel_features).float().split(4, 1)
        return Estimate(
            functional.pixel_shuffle(upsampled + (2 * gate).sigmoid() * difference, 2),
            functional.pixel_shuffle(2 * confidence_logit, 2),
            [*level_estimates, estimate],
        )

    def compute_loss(self, estimate: Estimate, truth: Tensor) -> Tensor:
        is_known = truth.isfinite()
        error = (estimate.value - truth.nan_to_num()).abs()
        loss = compute_robust_loss(estimate.value, truth)
        loss += compute_masked_mean((4 * (error - 1)).sigmoid(), is_known)  # The bad-1 rate.
        loss += 0.1 * compute_confidence_loss(estimate, truth, is_known)
        for level_estimate in estimate.intermediates:
            factor = truth.shape[-1] // level_estimate.shape[-1]
            loss += 0.05 * compute_robust_loss(level_estimate, downsample_truth(truth, factor), 1)
        return loss
