"""The style network: a narrow encoder and decoder, with residual blocks and skip connections."""

import torch
from torch import Tensor, nn

from relievo.stylize.colors import ColorTransfer
from relievo.stylize.rasters import blur_image

STRIDE_PX = 4
RECEPTIVE_RADIUS_PX = 48
NEGATIVE_SLOPE = 0.1


def _create_convolution(input_count: int, output_count: int, gain: float = 1) -> nn.Conv2d:
    convolution = nn.Conv2d(input_count, output_count, 3, padding=1)
    with torch.no_grad():
        nn.init.kaiming_normal_(convolution.weight, NEGATIVE_SLOPE).mul_(gain)
        assert convolution.bias is not None
        convolution.bias.zero_()
    return convolution


def _create_layer(input_count: int, output_count: int) -> nn.Module:
    return nn.Sequential(
        _create_convolution(input_count, output_count), nn.LeakyReLU(NEGATIVE_SLOPE, inplace=True)
    )


def _normalize_contrast(images: Tensor) -> Tensor:
    """Returns the local detail, which is nearly independent of the exposure."""
    gray = images.mean(1, keepdim=True)
    detail = gray - blur_image(gray, 5)
    return detail / (blur_image(detail.abs(), 5) + 0.01)


class ResidualBlock(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        residual = features
        for layer in self:
            residual = layer(residual)
        return features + residual


def _create_residual_block(width: int) -> nn.Module:
    return ResidualBlock(_create_layer(width, width), _create_convolution(width, width, gain=0.3))


def _create_level(outer_width: int, width: int, *inner_layers: nn.Module) -> nn.Module:
    """Returns a half-resolution branch, with a skip connection around it."""
    return ResidualBlock(
        nn.AvgPool2d(2),
        _create_layer(outer_width, width),
        *inner_layers,
        _create_convolution(width, outer_width, gain=0.5),
        nn.Upsample(scale_factor=2, mode="bilinear"),
    )


class StyleNetwork(nn.Module):
    """Adds a correction to the blurred color transfer.

    It has no instance normalization, whose image-wide statistics differ between views and tiles.
    """

    def __init__(self, color_transfer: ColorTransfer) -> None:
        super().__init__()
        self.color_transfer = color_transfer
        quarter_level = _create_level(32, 48, *(_create_residual_block(48) for _ in range(2)))
        self.layers = nn.Sequential(
            _create_layer(4, 16),
            _create_level(16, 32, quarter_level, _create_layer(32, 32)),
            _create_layer(16, 16),
            _create_convolution(16, 3, gain=0.2),
        )

    def forward(self, images: Tensor) -> Tensor:
        """Stylizes (N, 3, height, width) `images`, whose sides are multiples of `STRIDE_PX`."""
        colors = self.color_transfer.apply(images)
        features = torch.cat([2 * (colors - 0.5), _normalize_contrast(images)], dim=1)
        correction: Tensor = self.layers(features.contiguous(memory_format=torch.channels_last))
        # The finest detail is aliased, and so differs between views.
        return blur_image(colors, 3) + 0.2 * correction
