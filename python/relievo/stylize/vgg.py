"""The frozen VGG16 that defines the content and style losses."""

from pathlib import Path

import huggingface_hub
import safetensors
import torch
from torch import Tensor, nn
from torch.nn import functional

from relievo.errors import ProcessingError
from relievo.progress import logger

HUB_REPOSITORY = "timm/vgg16.tv_in1k"
WEIGHTS_NAME = "model.safetensors"
# The convolutions up to relu3_1, by their indices in torchvision's and timm's `features`.
STAGE_LAYER_INDICES = ((0, 2), (5, 7), (10,))
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STDDEV = (0.229, 0.224, 0.225)


class Vgg:
    def __init__(self, stages: list[nn.Sequential]) -> None:
        self._stages = stages

    def compute_features(self, image: Tensor, stage_count: int | None = None) -> list[Tensor]:
        """Returns the colors, relu1_2, relu2_2 and relu3_1 of a (3, height, width) `image`."""
        mean, stddev = image.new_tensor([IMAGENET_MEAN, IMAGENET_STDDEV])[..., None, None]
        features = ((image - mean) / stddev)[None].contiguous(memory_format=torch.channels_last)
        # With a constant channel, their Gram matrix holds the mean as well as the covariance.
        outputs = [functional.pad(features, (0, 0, 0, 0, 0, 1), value=1)]
        for index, stage in enumerate(self._stages[:stage_count]):
            features = stage(functional.max_pool2d(features, 2) if index else features)
            outputs.append(features)
        return outputs


def _download_weights() -> Path:
    cached_path = huggingface_hub.try_to_load_from_cache(HUB_REPOSITORY, WEIGHTS_NAME)
    if isinstance(cached_path, str):
        return Path(cached_path)
    logger.info("downloading VGG16 from %s on the Hugging Face Hub", HUB_REPOSITORY)
    try:
        return Path(huggingface_hub.hf_hub_download(HUB_REPOSITORY, WEIGHTS_NAME))
    except Exception as error:  # Its HTTP client's errors have no common base class.
        raise ProcessingError(
            f"cannot download {HUB_REPOSITORY}; specify a directory that contains its "
            f"{WEIGHTS_NAME} with --vgg: {error}"
        ) from None


def load_vgg(directory: Path | None, device: torch.device) -> Vgg:
    """Reads `directory`/model.safetensors, or by default that of the model hub."""
    path = _download_weights() if directory is None else directory / WEIGHTS_NAME
    stages = []
    channel_count = 3
    try:
        with safetensors.safe_open(path, "pt") as weights:
            for layer_indices in STAGE_LAYER_INDICES:
                stage = nn.Sequential()
                for index in layer_indices:
                    state = {
                        name: weights.get_tensor(f"features.{index}.{name}")
                        for name in ("weight", "bias")
                    }
                    convolution = nn.Conv2d(channel_count, state["bias"].numel(), 3, padding=1)
                    convolution.load_state_dict(state)
                    channel_count = convolution.out_channels
                    stage.extend([convolution, nn.ReLU(inplace=True)])
                stages.append(stage.requires_grad_(False).to(device))
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise ProcessingError(f"cannot read VGG16's weights from {path}: {error}") from None
    for stage in stages:
        nn.utils.convert_conv2d_weight_memory_format(stage, torch.channels_last)
    return Vgg(stages)
