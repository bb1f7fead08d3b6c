"""GC-Net (Kendall et al. 2017): a 3D encoder-decoder on a volume of both images' features.

Half of the volume's channels are group-wise correlations. From concatenated features alone, the
network takes many more steps to learn a similarity.
"""

import torch
from torch import Tensor, nn

from relievo.training.networks.layers import (
    Hourglass,
    correlate_groups,
    make_convolution,
    make_halving_convolution,
    normalize_features,
    normalize_images,
)
from relievo.training.networks.pair_network import SHIFT_COUNT, PairNetwork, stack_shifts

FEATURE_COUNT = 32


class ResidualBlock(nn.Sequential):
    def __init__(self, count: int) -> None:
        super().__init__(make_convolution(count, count), *list(make_convolution(count, count))[:-1])

    def forward(self, input: Tensor) -> Tensor:
        return (input + super().forward(input)).relu()  # type: ignore[no-untyped-call]


class GcNet(PairNetwork):
    def __init__(self) -> None:
        super().__init__(guide_count=FEATURE_COUNT)
        self.features = nn.Sequential(
            make_halving_convolution(2, 16),
            make_convolution(16, 16),
            make_halving_convolution(16, FEATURE_COUNT),
            *(ResidualBlock(FEATURE_COUNT) for _ in range(3)),
        )
        self.descriptor = nn.Conv2d(FEATURE_COUNT, FEATURE_COUNT, 3, padding=1)
        self.unary = nn.Conv2d(FEATURE_COUNT, 4, 1)
        self.regularizer = nn.Sequential(
            make_convolution(16, 16, rank=3),
            Hourglass((16, 32, 48, 64), rank=3),
            nn.Conv3d(16, 1, 3, padding=1),
        )

    def match(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(normalize_images(torch.cat([left, right])))
        left_descriptors, right_descriptors = normalize_features(self.descriptor(features)).chunk(2)
        left_unary, right_unary = self.unary(features).chunk(2)
        correlations = correlate_groups(left_descriptors, stack_shifts(right_descriptors), 8)
        volume = torch.cat(
            [
                correlations,
                left_unary.unsqueeze(2).expand(-1, -1, SHIFT_COUNT, -1, -1),
                stack_shifts(right_unary),
            ],
            1,
        )
        return 2 * self.regularizer(volume)[:, 0] + 3 * correlations.mean(1), features.chunk(2)[0]
