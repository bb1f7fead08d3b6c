"""The input images of the stages."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    PathLike,
    check_dtype,
    check_image,
    check_list,
    check_number,
    check_optional_path,
    check_path,
    check_shape,
    convert_to_array,
    encode_text,
    unpack_colors,
)
from relievo.errors import ArgumentError


class Image:
    """An image with its metadata: a copy of an array, or a file that is decoded on demand.

    `pixels` is gray or RGB uint8. `name` identifies the image in a `Model`; by default it follows
    from the image's index in a list, as in 0003.jpg. `focal_length` is a prior in pixels, as from
    EXIF. `mask` is False or 0 at the pixels to ignore.
    """

    def __init__(
        self,
        pixels: ArrayLike,
        *,
        name: str | None = None,
        focal_length: float | None = None,
        mask: ArrayLike | None = None,
    ) -> None:
        samples = check_image("pixels", pixels, np.uint8)
        shape = (*samples.shape[:2], 3)
        mask_colors = None
        if mask is not None:
            mask = convert_to_array("mask", mask)
            check_dtype("mask", mask, np.bool_, np.integer)
            check_shape("mask", mask, shape[:2])
            mask_colors = np.broadcast_to(np.atleast_3d((mask != 0) * np.uint8(255)), shape)
        self._image = _core.create_image(
            b"" if name is None else encode_text("name", name),
            np.broadcast_to(samples, shape),
            mask_colors,
            None if focal_length is None else check_number("focal_length", focal_length, 1, 1e7),
        )

    @classmethod
    def _wrap(cls, image: _core.Image) -> Self:
        instance = cls.__new__(cls)
        instance._image = image
        return instance

    @property
    def name(self) -> str | None:
        """For a file, its path relative to the image directory."""
        return os.fsdecode(self._image.name) or None

    @property
    def width(self) -> int:
        """In pixels."""
        return self._image.size[0]

    @property
    def height(self) -> int:
        """In pixels."""
        return self._image.size[1]

    @property
    def focal_length(self) -> float | None:
        """In pixels, if it is tagged or was given."""
        return self._image.focal_length

    def read_pixels(self) -> NDArray[np.uint8]:
        """Returns the RGB pixels that keypoints refer to, with the shape (height, width, 3)."""
        with open_call() as call:
            return unpack_colors(_core.decode_image(call, self._image))

    def __repr__(self) -> str:
        return f"<Image {self.name!r}, {self.width}x{self.height}>"


ImageLike: TypeAlias = Image | ArrayLike


def read_images(directory: PathLike, *, masks: PathLike | None = None) -> list[Image]:
    """Reads the headers of the images that `reconstruct` would use, sorted by name."""
    mask_directory = check_optional_path("masks", masks)
    with open_call() as call:
        images = _core.read_images(call, check_path("directory", directory), mask_directory)
    return [Image._wrap(image) for image in images]


def read_image(path: PathLike) -> NDArray[np.uint8]:
    """Decodes a JPEG, PNG, TIFF, HEIC or RAW file to sRGB, without its EXIF rotation."""
    with open_call() as call:
        return unpack_colors(_core.read_image(call, check_path("path", path)))


def get_default_name(index: int) -> str:
    return f"{index:04}.jpg"


def check_unique_names(argument_name: str, names: Iterable[bytes]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ArgumentError(f"{argument_name} has the name {os.fsdecode(name)!r} {count} times")


def convert_image(name: str, image: ImageLike) -> _core.Image:
    return (image if isinstance(image, Image) else Image(check_image(name, image, np.uint8)))._image


def convert_images(images: Iterable[ImageLike]) -> list[_core.Image]:
    """Returns at least two images with unique names."""
    converted_images = []
    for index, image in enumerate(check_list("images", images)):
        converted = convert_image(f"images[{index}]", image)
        converted_images.append(
            converted if converted.name else converted.rename(get_default_name(index).encode())
        )
    if len(converted_images) < 2:
        raise ArgumentError(f"images must have at least 2 elements, not {len(converted_images)}")
    check_unique_names("images", (image.name for image in converted_images))
    return converted_images
