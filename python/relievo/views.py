"""The undistorted views that the dense stages work on."""

import functools
import os
from collections.abc import Sequence
from typing import Unpack, overload

import numpy as np
from numpy.typing import NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import check_type, make_read_only, unpack_colors
from relievo.cameras import Camera, unpack_pose
from relievo.images import ImageLike, convert_images
from relievo.models import Model, RegisteredImage
from relievo.options import ViewOptions
from relievo.progress import Progress


class View(RegisteredImage):
    """An image with a pinhole camera, at the matching resolution.

    `source_indices` lists the views that overlap it, best first.
    """

    def __init__(self, view_set: _core.ViewSet, index: int) -> None:
        name, camera, pose, source_indices, colors, mask = view_set.describe_view(index)
        super().__init__(os.fsdecode(name), Camera._wrap(camera), make_read_only(unpack_pose(pose)))
        self.source_indices = tuple(source_indices)
        self._colors = colors
        self._mask = mask

    @property
    def pixels(self) -> NDArray[np.uint8]:
        """A copy of the (height, width, 3) RGB pixels."""
        return unpack_colors(self._colors)

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """False at the pixels to ignore, or None if there are none."""
        return self._mask[..., 0].view(np.bool_) if self._mask.size else None


class Views(Sequence[View]):
    """The result of `undistort`. A fisheye or spherical image has several consecutive views."""

    def __init__(self, view_set: _core.ViewSet) -> None:
        self._view_set = check_type("view_set", view_set, _core.ViewSet)

    @functools.cached_property
    def _views(self) -> tuple[View, ...]:
        return tuple(View(self._view_set, index) for index in range(len(self)))

    def __len__(self) -> int:
        return self._view_set.view_count

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[View]: ...
    def __getitem__(self, index: int | slice) -> View | Sequence[View]:
        return self._views[index]


def undistort(
    images: Sequence[ImageLike],
    model: Model,
    *,
    progress: Progress = None,
    **options: Unpack[ViewOptions],
) -> Views:
    """Undistorts the `images` that `model` names, and selects the source views of each."""
    converted_images = convert_images(images)
    with open_call(options, ViewOptions, progress) as call:
        cameras = check_type("model", model, Model)._model
        return Views(_core.create_view_set(call, converted_images, cameras))
