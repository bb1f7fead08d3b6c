"""MC-CNN-acrt (Zbontar and LeCun 2016), which the C++ engine evaluates per cost cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relievo.training.networks.estimate import Estimate, Estimator, compute_masked_mean

FEATURE_COUNT = 48
HIDDEN_COUNT = 64
# The offsets of the negatives from the true disparity are uniform in these ranges, of either sign.
NEGATIVE_OFFSET_RANGES = ((1.2, 2.0), (2.0, 5.0), (5.0, 24.0))


def compute_input(images: Tensor) -> Tensor:
    """Equals `ComputeStereoInput` in C++."""
    padded = functional.pad(images, [0, 1, 0, 1], mode="replicate")
    differences = torch.cat([padded[..., :-1, 1:], padded[..., 1:, :-1]], 1) - images
    return 2 * differences / (differences.abs() + 4)


class AccurateCost(Estimator):
    """`estimate` takes the true disparity as its third input, and samples candidates around it."""

    input_names = ("left", "right", "truth")

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for input_count in (2, *[FEATURE_COUNT] * 4):
            convolution = nn.Conv2d(input_count, FEATURE_COUNT, 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight)
            layers += [convolution, nn.ReLU(inplace=True)]
        self.tower = nn.Sequential(*layers[:-1])
        first_layer = nn.Linear(2 * FEATURE_COUNT, HIDDEN_COUNT)
        self.head = nn.Sequential(
            first_layer, nn.ReLU(), nn.Linear(HIDDEN_COUNT, 32), nn.ReLU(), nn.Linear(32, 1)
        )
        # Starting from differences of the features avoids a long plateau.
        weight = torch.randn(HIDDEN_COUNT, FEATURE_COUNT)
        first_layer.weight.data = torch.cat([weight, -weight], 1)

    def describe(self, images: Tensor) -> Tensor:
        """Returns [B, H, W, C]."""
        features = self.tower(compute_input(images)).permute(0, 2, 3, 1)
        return functional.normalize(features, dim=3).to(features.dtype)

    def estimate(self, *inputs: Tensor) -> Estimate:
        left, right, truth = inputs
        left_features, right_features = self.describe(torch.cat([left, right])).chunk(2)
        width = truth.shape[3]
        columns = torch.arange(width, device=truth.device)
        disparities = [truth]
        for low, high in NEGATIVE_OFFSET_RANGES:
            uniform = 2 * torch.rand_like(truth) - 1
            disparities.append(truth + uniform.sign() * low + uniform * (high - low))
        candidates = torch.cat(disparities, 1).nan_to_num().round()
        logits = []
        for matches in (columns - candidates).long().clamp(0, width - 1).unbind(1):
            matched = right_features.gather(2, matches.unsqueeze(3).expand_as(right_features))
            logits.append(self.head(torch.cat([left_features, matched], 3))[..., 0].float())
        stacked = torch.stack(logits, 1)
        # A pixel is occluded if one to its right has a match further to the left.
        true_matches = (columns - truth).nan_to_num(float(width))
        is_visible = true_matches < true_matches.flip(3).cummin(3).values.flip(3) + 0.5
        mask = is_visible & (true_matches >= 0) & truth.isfinite()
        best = candidates.gather(1, stacked.argmax(1, keepdim=True))
        return Estimate(torch.where(mask, best, truth), stacked[:, :1], [stacked, mask])

    def compute_loss(self, estimate: Estimate, truth: Tensor) -> Tensor:
        logits, mask = estimate.intermediates
        positive_loss = functional.softplus(-logits[:, :1])
        negative_loss = functional.softplus(logits[:, 1:]).mean(1, keepdim=True)
        ranking_loss = -logits.log_softmax(1)[:, :1]
        return compute_masked_mean(positive_loss + negative_loss + ranking_loss, mask)
