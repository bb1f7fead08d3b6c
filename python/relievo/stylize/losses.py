"""The content, style and structure losses."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from relievo.stylize.rasters import extract_crop
from relievo.stylize.vgg import Vgg

CROP_SIZE_PX = 64
CONTENT_STAGE_COUNT = 2  # relu2_2
STYLE_LAYER_WEIGHTS = (0.1, 0.1, 0.3, 0.5)
EPSILON = 1e-8


def compute_grams(features: list[Tensor]) -> list[Tensor]:
    matrices = [stage[0].permute(1, 2, 0).flatten(0, 1) for stage in features]
    return [matrix.T @ matrix / len(matrix) for matrix in matrices]


@torch.no_grad()
def compute_image_grams(vgg: Vgg, image: Tensor) -> list[Tensor]:
    """Averages over crops that cover `image`, so that VGG's padding acts as in training."""

    def list_offsets(side: int) -> list[int]:
        count = math.ceil(side / CROP_SIZE_PX)
        return [index * (side - CROP_SIZE_PX) // max(1, count - 1) for index in range(count)]

    offsets = [(x, y) for y in list_offsets(image.shape[1]) for x in list_offsets(image.shape[2])]
    means: list[Tensor] = []
    for count, (left, top) in enumerate(offsets, 1):
        crop = extract_crop(image, left, top, CROP_SIZE_PX, CROP_SIZE_PX)
        means = blend_grams(means, compute_grams(vgg.compute_features(crop)), 1 / count)
    return means


def blend_grams(means: list[Tensor], grams: list[Tensor], weight: float) -> list[Tensor]:
    """Updates the running `means`, which are empty at first. Only `grams` get a gradient."""
    if not means:
        return grams
    return [mean.detach().lerp(gram, weight) for mean, gram in zip(means, grams, strict=True)]


def compute_style_loss(grams: list[Tensor], style_grams: list[Tensor]) -> Tensor:
    """Returns the mean relative squared error, whose scale is independent of the style."""
    errors = []
    for gram, target, weight in zip(grams, style_grams, STYLE_LAYER_WEIGHTS, strict=True):
        # Otherwise a few strong edge detectors would dominate.
        scales = 1 / (target.diagonal() + 0.3 * target.diagonal().mean() + EPSILON)
        error = scales @ (gram - target).square() @ scales
        errors.append(weight * error / (scales @ target.square() @ scales + EPSILON))
    return torch.stack(errors).sum()


def compute_content_loss(vgg: Vgg, features: list[Tensor], content: Tensor) -> Tensor:
    """Compares the `features` of a stylized crop with those of the `content` crop."""
    target = vgg.compute_features(content, CONTENT_STAGE_COUNT)[-1]
    return functional.smooth_l1_loss(features[CONTENT_STAGE_COUNT], target)


def _compute_edge_maps(image: Tensor) -> Tensor:
    """Returns the gradient magnitudes of Sobel and of Canny's blurred image, and the Laplacian."""
    sobel = torch.tensor([[0.0, 1, 2, 1, 0], [0, -1, 0, 1, 0]])
    canny = torch.tensor([[1.0, 4, 6, 4, 1], [-1, -2, 0, 2, 1]])
    laplacian = torch.ones(5, 5)
    laplacian[2, 2] = -24
    kernels = [sobel[0].outer(sobel[1]) / 4, canny[0].outer(canny[1]) / 48]
    weights = torch.stack([*kernels, *(kernel.T for kernel in kernels), laplacian / 24])
    responses = functional.conv2d(image.mean(0, keepdim=True), weights[:, None].to(image))
    magnitudes = (responses[:2].square() + responses[2:4].square() + EPSILON).sqrt()
    return torch.cat([magnitudes, responses[4:]])


def compute_structure_loss(stylized: Tensor, content: Tensor) -> Tensor:
    return functional.smooth_l1_loss(
        _compute_edge_maps(stylized), _compute_edge_maps(content), beta=0.1
    )
