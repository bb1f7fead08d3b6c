"""The affine color transfer that all views share."""

from dataclasses import dataclass

import torch
from torch import Tensor

# Added to the covariances, so that the chroma noise of a gray scene is not amplified.
MIN_COLOR_STDDEV = 0.02


@dataclass(frozen=True)
class ColorTransfer:
    matrix: Tensor
    offset: Tensor

    def apply(self, images: Tensor) -> Tensor:
        """Maps (..., 3, height, width) colors."""
        colors = torch.einsum("ij,...jhw->...ihw", self.matrix.to(images), images)
        return colors + self.offset.to(images)[:, None, None]


def _compute_covariance_power(colors: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(torch.cov(colors.double().T, correction=0))
    scales = (values + MIN_COLOR_STDDEV**2) ** exponent
    power: Tensor = vectors @ torch.diag(scales) @ vectors.T
    return power.float()


def fit_color_transfer(scene_colors: Tensor, style_colors: Tensor) -> ColorTransfer:
    """Maps the mean and covariance of the (N, 3) `scene_colors` to those of `style_colors`."""
    whitening = _compute_covariance_power(scene_colors, -0.5)
    matrix = _compute_covariance_power(style_colors, 0.5) @ whitening
    return ColorTransfer(matrix, style_colors.mean(0) - matrix @ scene_colors.mean(0))
