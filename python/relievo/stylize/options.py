"""The options of style transfer. Each field is also a command-line flag."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from relievo._validation import check_integer, check_number
from relievo.errors import ArgumentError

Quality = Literal["draft", "standard", "full"]
Device = Literal["auto", "cpu", "cuda"]
QUALITIES: tuple[Quality, ...] = get_args(Quality)


def _describe_option(default: object, help_text: str, **constraint: tuple[object, ...]) -> Any:
    return field(default=default, metadata={"help": help_text, **constraint})


@dataclass(frozen=True)
class StyleOptions:
    """`python -m relievo.stylize --help` describes the fields."""

    size: int = _describe_option(
        512, "long side at which images are stylized, in pixels", bounds=(32, 16384)
    )
    style_size: int = _describe_option(
        1024, "long side to which the style image is resized, in pixels", bounds=(32, 4096)
    )
    steps: int = _describe_option(500, "number of training steps", bounds=(0, 10**7))
    style_weight: float = _describe_option(1.0, "weight of the style loss", bounds=(0, 1e6))
    geometry_weight: float = _describe_option(
        6.0, "weight of the multi-view loss; 0 stylizes views independently", bounds=(0, 1e6)
    )
    seed: int = _describe_option(0, "seed of the weights and the crops", bounds=(0, 2**32 - 1))
    quality: Quality = _describe_option(
        "draft", "minimum quality of the depth maps and the texture", choices=QUALITIES
    )
    device: Device = _describe_option(
        "auto", "auto uses an NVIDIA GPU if there is one", choices=get_args(Device)
    )
    threads: int = _describe_option(0, "number of threads; 0 uses all cores", bounds=(0, 4096))

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if choices := option.metadata.get("choices"):
                if value not in choices:
                    raise ArgumentError(f"{option.name} must be one of {choices}, not {value!r}")
            else:
                check_value = check_integer if option.type is int else check_number
                check_value(option.name, value, *option.metadata["bounds"])
