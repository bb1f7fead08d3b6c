"""MVSNet (Yao et al. 2018) as a cascade of three stages (Gu et al. 2020).

The cost is the group-wise correlation, averaged over the sources with visibility weights. The two
finer stages have so few hypotheses that 2D convolutions regularize them as channels.
"""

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
    Hourglass,
    correlate_groups,
    locate_peak,
    make_convolution,
    make_halving_convolution,
    normalize_features,
    normalize_images,
)

STRIDES = (4, 2, 1)  # Of each stage, and also the spacing of its hypotheses, in labels.


def upsample(values: Tensor) -> Tensor:
    upsampled: Tensor = functional.interpolate(values, scale_factor=2, mode="bilinear")
    return upsampled


class FeaturePyramid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.full_size = make_convolution(6, 8)
        self.half_size = nn.Sequential(make_halving_convolution(8, 16), make_convolution(16, 16))
        self.quarter_size = nn.Sequential(
            make_halving_convolution(16, 32), make_convolution(32, 32), make_convolution(32, 32)
        )
        self.projections = nn.ModuleList([nn.Conv2d(32, 16, 1), nn.Conv2d(16, 8, 1)])
        self.outputs = nn.ModuleList(
            nn.Conv2d(*counts, 3, padding=1) for counts in ((32, 16), (16, 16), (8, 8))
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        full = self.full_size(normalize_images(images))
        half = self.half_size(full)
        levels = [self.quarter_size(half)]
        for projection, skip in zip(self.projections, (half, full), strict=True):
            levels.append(skip + upsample(projection(levels[-1])).to(skip.dtype))
        return [
            normalize_features(output(level))
            for output, level in zip(self.outputs, levels, strict=True)
        ]


def warp_features(features: Tensor, projections: Tensor, labels: Tensor, stride: int) -> Tensor:
    """Samples `features` [N, C, Hs, Ws] at the hypotheses `labels` [N, D, H, W]."""
    _, label_count, height, width = labels.shape
    x = (torch.arange(width, device=labels.device) + 0.5) * stride
    y = (torch.arange(height, device=labels.device).unsqueeze(1) + 0.5) * stride
    rows = projections[..., None, None, None]
    u, v, w = (
        rows[:, i, 0] * x + rows[:, i, 1] * y + rows[:, i, 2] + rows[:, i, 3] * labels
        for i in range(3)
    )
    scale = (2 / stride) / w.clamp(min=1e-6)
    grid = torch.stack([u * scale / features.shape[3], v * scale / features.shape[2]], -1) - 1
    warped = functional.grid_sample(features, grid.flatten(1, 2).clamp(-2, 2), align_corners=False)
    return warped.unflatten(2, (label_count, height))


class CostVolume(nn.Module):
    def __init__(self, group_count: int, stride: int) -> None:
        super().__init__()
        self.group_count, self.stride = group_count, stride
        self.sharpness = nn.Parameter(torch.ones(1))

    def forward(
        self, reference: Tensor, sources: Tensor, projections: Tensor, labels: Tensor
    ) -> Tensor:
        source_count = sources.shape[0] // reference.shape[0]

        def repeat_per_source(values: Tensor) -> Tensor:
            return values.unsqueeze(1).expand(-1, source_count, -1, -1, -1).flatten(0, 1)

        warped = warp_features(sources, projections, repeat_per_source(labels), self.stride)
        volumes = correlate_groups(
            repeat_per_source(reference), warped.to(reference.dtype), self.group_count
        )
        # A source in which the pixel is occluded or out of view matches at no hypothesis.
        similarities = functional.avg_pool2d(volumes.mean(1).amax(1, keepdim=True), 3, 1, 1)
        weights = (5 * self.sharpness * similarities).unflatten(0, (-1, source_count)).softmax(1)
        weights = weights.unsqueeze(2).to(volumes.dtype)
        return (volumes.unflatten(0, (-1, source_count)) * weights).sum(1)


class FineStage(nn.Module):
    def __init__(self, stride: int, hypothesis_count: int, channel_counts: tuple[int, ...]) -> None:
        super().__init__()
        self.stride, self.hypothesis_count = stride, hypothesis_count
        self.cost_volume = CostVolume(4, stride)
        self.regularizer = nn.Sequential(
            make_convolution(4 * hypothesis_count + 8, channel_counts[0]),
            Hourglass(channel_counts),
            nn.Conv2d(channel_counts[0], hypothesis_count + 1, 3, padding=1),
        )

    def forward(
        self, reference: Tensor, sources: Tensor, projections: Tensor, coarse: Estimate
    ) -> Estimate:
        center = upsample(coarse.value.detach())
        first = center - self.stride * (self.hypothesis_count - 1) / 2
        indices = torch.arange(self.hypothesis_count, device=first.device).view(1, -1, 1, 1)
        volume = self.cost_volume(reference, sources, projections, first + self.stride * indices)
        # The hypotheses follow the coarse surface, so smoothing them requires its shape.
        context = [upsample(coarse.confidence_logit.detach().float().sigmoid())]
        context.append(upsample(functional.avg_pool2d(context[0], 2)) - context[0])
        for size in (3, 5, 9):
            local_mean = functional.avg_pool2d(center, size, 1, size // 2, count_include_pad=False)
            difference = (local_mean - center) / self.stride
            context += [difference.tanh(), (difference / 8).tanh()]
        features = torch.cat([volume.flatten(1, 2), torch.cat(context, 1).to(volume.dtype)], 1)
        logits, confidence_logit = self.regularizer(features).split(self.hypothesis_count, 1)
        logits = 2 * logits + 3 * volume.mean(1)
        label = first + self.stride * locate_peak(logits, radius=2)[0]
        intermediates = [*coarse.intermediates, logits, first, label, confidence_logit]
        return Estimate(label, confidence_logit, intermediates)


class MvsNet(Estimator):
    input_names = ("reference", "sources", "projections", "labels")
    output_names = ("label", "confidence")

    def __init__(self) -> None:
        super().__init__()
        self.features = FeaturePyramid()
        self.cost_volume = CostVolume(8, STRIDES[0])
        self.regularizer = nn.Sequential(
            make_convolution(8, 8, rank=3),
            Hourglass((8, 16, 32, 48), rank=3),
            nn.Conv3d(8, 1, 3, padding=1),
        )
        self.stages = nn.ModuleList(
            [FineStage(STRIDES[1], 8, (32, 48, 64)), FineStage(STRIDES[2], 6, (16, 32))]
        )

    def estimate(self, *inputs: Tensor) -> Estimate:
        reference, sources, projections, labels = inputs
        reference_levels, source_levels = self.features(reference), self.features(sources)
        planes = labels.view(1, -1, 1, 1) + torch.zeros_like(reference_levels[0][:, :1]).float()
        volume = self.cost_volume(reference_levels[0], source_levels[0], projections, planes)
        logits = 2 * self.regularizer(volume)[:, 0] + 3 * volume.mean(1)
        index, mass = locate_peak(logits, radius=2)
        label, confidence_logit = labels[0] + STRIDES[0] * index, 8 * mass.detach() - 6
        estimate = Estimate(label, confidence_logit, [logits, labels[0], label, confidence_logit])
        for i, stage in enumerate(self.stages, 1):
            estimate = stage(reference_levels[i], source_levels[i], projections, estimate)
        return estimate

    def compute_loss(self, estimate: Estimate, truth: Tensor) -> Tensor:
        loss = truth.new_zeros(())
        for i, stride in enumerate(STRIDES):
            logits, first, label, confidence_logit = estimate.intermediates[4 * i : 4 * i + 4]
            stage_truth = downsample_truth(truth, stride)
            loss += compute_index_loss(logits, (stage_truth - first) / stride)
            loss += compute_robust_loss(label, stage_truth, scale=stride / 2)
            # Unknown pixels are the sky, where every label is wrong.
            stage_estimate = Estimate(label / stride, confidence_logit, [])
            mask = torch.ones_like(stage_truth)
            loss += 0.5 * compute_confidence_loss(stage_estimate, stage_truth / stride, mask)
        return loss
