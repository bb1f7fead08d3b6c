"""DispNetC (Mayer et al. 2016): a correlation layer and a 2D encoder-decoder.

The decoder classifies the shift instead of regressing the disparity, which takes far fewer steps
to learn.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from relievo.training.networks.layers import (
    correlate_groups,
    make_convolution,
    make_halving_convolution,
    normalize_features,
    normalize_images,
)
from relievo.training.networks.pair_network import SHIFT_COUNT, PairNetwork, stack_shifts

FEATURE_COUNT = 32
CHANNEL_COUNTS = (64, 96, 128, 160)  # From 1/4 to 1/32 of the resolution.


class DispNet(PairNetwork):
    def __init__(self) -> None:
        super().__init__(guide_count=FEATURE_COUNT)
        self.features = nn.Sequential(
            make_convolution(2, 24, kernel_size=6, stride=2),
            make_halving_convolution(24, 48),
            make_convolution(48, 48),
        )
        self.descriptor = nn.Conv2d(48, FEATURE_COUNT, 3, padding=1)
        self.guide = make_convolution(48, FEATURE_COUNT, kernel_size=1)
        self.stem = make_convolution(SHIFT_COUNT + FEATURE_COUNT, CHANNEL_COUNTS[0])
        self.encoders, self.decoders = nn.ModuleList(), nn.ModuleList()
        for fine, coarse in itertools.pairwise(CHANNEL_COUNTS):
            self.encoders.append(
                nn.Sequential(
                    make_convolution(fine, coarse, stride=2), make_convolution(coarse, coarse)
                )
            )
            self.decoders.append(make_convolution(coarse + fine, fine))
        self.classifier = nn.Conv2d(CHANNEL_COUNTS[0], SHIFT_COUNT, 3, padding=1)

    def match(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(normalize_images(torch.cat([left, right])))
        left_descriptors, right_descriptors = normalize_features(self.descriptor(features)).chunk(2)
        correlation = correlate_groups(left_descriptors, stack_shifts(right_descriptors), 1)[:, 0]
        guide = self.guide(features.chunk(2)[0])
        features = self.stem(torch.cat([correlation, guide], 1))
        skips = []
        for encoder in self.encoders:
            skips.append(features)
            features = encoder(features)
        for decoder in reversed(self.decoders):
            upsampled = functional.interpolate(features, scale_factor=2)
            features = decoder(torch.cat([upsampled, skips.pop()], 1))
        return 2 * self.classifier(features) + 3 * correlation, guide
