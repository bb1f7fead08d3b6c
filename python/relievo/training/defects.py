"""Simulates the defects of real cameras."""

import torch
from torch import Tensor
from torch.nn import functional

from relievo.training.networks.layers import pad_by_replication


def blur(images: Tensor) -> Tensor:
    return functional.avg_pool2d(functional.avg_pool2d(pad_by_replication(images, 1), 2, 1), 2, 1)


def add_defects(images: Tensor) -> Tensor:
    """Maps uint8 images [scenes, views, C, H, W] to floats from 0 to 255.

    The views of a scene share most of each defect, as the images of one camera model do.
    """
    scene_count, view_count, _, height, width = images.shape
    device = images.device

    def sample_parameter(low: float, high: float, spread: float, power: float = 1) -> Tensor:
        shared, agreement = torch.rand(2, scene_count, 1, device=device)
        individual = spread * agreement**2 * torch.randn(scene_count, view_count, device=device)
        return (low + (high - low) * shared**power + individual).view(-1, 1, 1, 1)

    values = images.flatten(0, 1) / 255
    x = torch.linspace(-1, 1, width, device=device)
    y = torch.linspace(-1, 1, height, device=device).unsqueeze(1)

    # A residual rectification or calibration error of a fraction of a pixel.
    shift = (sample_parameter(0, 0, 0.2) + sample_parameter(0, 0, 0.2) * x).clamp(-1, 1)
    padded = pad_by_replication(values, 1)[..., 1:-1]
    neighbors = torch.where(shift > 0, padded[..., 2:, :], padded[..., :-2, :])
    values = torch.lerp(values, neighbors, shift.abs())

    values = torch.lerp(values, blur(values), sample_parameter(-0.5, 1, 0.2).clamp(max=1))
    vignetting = 1 - sample_parameter(0, 0.15, 0.04, power=2) * (x**2 + y**2)
    gain = sample_parameter(-0.6, 0.5, 0.12).exp() * vignetting
    values = values.clamp(min=0) ** sample_parameter(-0.3, 0.5, 0.04).exp() * gain
    noise = torch.randn_like(values)
    noise = torch.lerp(noise, 2 * blur(noise), sample_parameter(0, 1, 0))  # From demosaicing.
    values += noise * sample_parameter(0.001, 0.018, 0, power=3) * (0.5 + values).sqrt()
    return (255 * values).round().clamp(0, 255).unflatten(0, (scene_count, view_count))
