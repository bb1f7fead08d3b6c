"""Layers that several networks share."""

import contextlib
import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def disable_autocast(tensor: Tensor) -> contextlib.AbstractContextManager[object]:
    """For operations on disparities, which need more than bfloat16's 8 bits."""
    if torch.is_autocast_enabled(tensor.device.type):
        return torch.autocast(tensor.device.type, enabled=False)
    return contextlib.nullcontext()


def pad_by_replication(images: Tensor, margin: int) -> Tensor:
    return functional.pad(images, [margin] * 4, mode="replicate")


def make_convolution(
    input_count: int, output_count: int, kernel_size: int = 3, stride: int = 1, rank: int = 2
) -> nn.Sequential:
    """Returns a convolution in `rank` dimensions, with batch normalization and a ReLU."""
    convolution, normalization = (
        (nn.Conv2d, nn.BatchNorm2d) if rank == 2 else (nn.Conv3d, nn.BatchNorm3d)
    )
    padding = (kernel_size - 1) // 2
    return nn.Sequential(
        convolution(input_count, output_count, kernel_size, stride, padding, bias=False),
        normalization(output_count),
        nn.ReLU(inplace=True),
    )


def make_halving_convolution(input_count: int, output_count: int) -> nn.Sequential:
    """An even kernel centers each output pixel on its 2x2 input pixels."""
    return make_convolution(input_count, output_count, kernel_size=4, stride=2)


class Hourglass(nn.Module):
    """An encoder and a decoder with additive skip connections, and a level per channel count."""

    def __init__(self, channel_counts: Sequence[int], rank: int = 2) -> None:
        super().__init__()
        transposed, normalization = (
            (nn.ConvTranspose2d, nn.BatchNorm2d)
            if rank == 2
            else (nn.ConvTranspose3d, nn.BatchNorm3d)
        )
        self.encoders, self.decoders = nn.ModuleList(), nn.ModuleList()
        for fine, coarse in itertools.pairwise(channel_counts):
            self.encoders.append(
                nn.Sequential(
                    make_convolution(fine, coarse, stride=2, rank=rank),
                    make_convolution(coarse, coarse, rank=rank),
                )
            )
            self.decoders.append(
                nn.Sequential(transposed(coarse, fine, 3, 2, 1, 1, bias=False), normalization(fine))
            )

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for encoder in self.encoders:
            skips.append(features)
            features = encoder(features)
        for decoder in reversed(self.decoders):
            features = (decoder(features) + skips.pop()).relu()
        return features


class DifferenceFilter(nn.Module):
    """Zero-sum kernels and tanh: bounded features that ignore an offset of the input."""

    def __init__(
        self, input_count: int, output_count: int, kernel_size: int, stride: int, scale: float
    ) -> None:
        super().__init__()
        self.stride, self.margin, self.scale = stride, (kernel_size - 1) // 2, scale
        # The kernels saturate at different step heights.
        gains = torch.logspace(-1.5, 0, output_count).view(-1, 1, 1, 1) / kernel_size
        shape = (output_count, input_count, kernel_size, kernel_size)
        self.weight = nn.Parameter(gains * torch.randn(shape))

    def forward(self, values: Tensor) -> Tensor:
        with disable_autocast(values):
            kernels = (self.weight - self.weight.mean((1, 2, 3), keepdim=True)) * self.scale
            padded = pad_by_replication(values, self.margin)
            return functional.conv2d(padded, kernels, stride=self.stride).tanh()


def normalize_images(images: Tensor) -> Tensor:
    """Appends the range-compressed local contrast, so that weak texture counts like strong."""
    contrast = images - functional.avg_pool2d(pad_by_replication(images, 2), 5, stride=1)
    return torch.cat([images / 128 - 1, 2 * contrast / (contrast.abs() + 6)], 1)


def gather_neighbors(values: Tensor, count: int, dilation: int = 1) -> Tensor:
    """Maps [B, 1, H, W] to [B, `count`, H, W]: a 3x3 neighborhood, without its corners for 5."""
    kernels = torch.eye(9, device=values.device).view(9, 1, 3, 3)
    if count == 5:
        kernels = torch.cat([kernels[4:5], kernels[1::2]])
    with disable_autocast(values):
        return functional.conv2d(pad_by_replication(values, dilation), kernels, dilation=dilation)


def combine_neighbors(values: Tensor, logits: Tensor, count: int) -> Tensor:
    """Returns N convex combinations of `count` neighbors, given `count` * N `logits` per pixel."""
    weights = logits.float().unflatten(1, (count, -1)).softmax(1)
    return (weights * gather_neighbors(values, count).unsqueeze(2)).sum(1)


def correlate_groups(reference: Tensor, candidates: Tensor, group_count: int) -> Tensor:
    """Maps features [B, C, H, W] and [B, C, D, H, W] to [B, `group_count`, D, H, W]."""
    return (reference.unsqueeze(2) * candidates).unflatten(1, (group_count, -1)).mean(2)


def normalize_features(features: Tensor) -> Tensor:
    """Gives the channels of each pixel a root mean square of 1."""
    scale = (features.float().square().mean(1, keepdim=True) + 1e-6).rsqrt()
    return features * scale.to(features.dtype)


def locate_peak(logits: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """Returns the mean index along axis 1, and the probability, within `radius` of the maximum.

    The mean over all indices would lie between the two modes at a depth discontinuity.
    """
    probabilities = logits.float().softmax(1)
    indices = torch.arange(logits.shape[1], device=logits.device).float().view(1, -1, 1, 1)
    is_near_peak = (indices - probabilities.argmax(1, keepdim=True)).abs() <= radius
    probabilities = probabilities * is_near_peak
    mass = probabilities.sum(1, keepdim=True)
    return (probabilities * indices).sum(1, keepdim=True) / mass, mass
