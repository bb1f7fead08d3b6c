"""Sparse models: cameras, poses and tie points."""

import functools
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    PathLike,
    check_list,
    check_new_path,
    check_path,
    check_type,
    encode_text,
    make_read_only,
)
from relievo.cameras import Camera, pack_pose, unpack_pose
from relievo.errors import ArgumentError
from relievo.images import check_unique_names, get_default_name

if TYPE_CHECKING:
    import pycolmap


@dataclass(frozen=True, eq=False)
class RegisteredImage:
    """The calibration and the 4x4 pose of an image."""

    name: str
    camera: Camera
    cam_from_world: NDArray[np.float64]

    @property
    def center(self) -> NDArray[np.float64]:
        """The projection center, in world coordinates."""
        return -self.cam_from_world[:3, :3].T @ self.cam_from_world[:3, 3]


class Model:
    """An immutable sparse model. Tracks and rigs are kept, and accessible through pycolmap."""

    def __init__(self, model: _core.Model) -> None:
        self._model = check_type("model", model, _core.Model)

    @classmethod
    def from_poses(
        cls,
        cameras: Camera | Sequence[Camera],
        cam_from_world: Sequence[ArrayLike] | NDArray[Any],
        names: Sequence[str] | None = None,
    ) -> Self:
        """Returns a model without tie points, from one 4x4 or 3x4 pose per image.

        `cameras` is shared, or has one element per image. `names` defaults to the names that a list
        of unnamed images gets.
        """
        poses = check_list("cam_from_world", cam_from_world)
        if not poses:
            raise ArgumentError("cam_from_world must not be empty")
        if isinstance(cameras, Camera):
            cameras = [cameras] * len(poses)
        if names is None:
            names = [get_default_name(index) for index in range(len(poses))]
        cameras = check_list("cameras", cameras, len(poses))
        images = [
            (
                encode_text(f"names[{index}]", name),
                check_type(f"cameras[{index}]", cameras[index], Camera)._convert(),
                pack_pose(f"cam_from_world[{index}]", poses[index]),
            )
            for index, name in enumerate(check_list("names", names, len(poses)))
        ]
        check_unique_names("names", (name for name, _, _ in images))
        return cls(_core.create_model(images))

    @classmethod
    def from_pycolmap(cls, reconstruction: "pycolmap.Reconstruction") -> Self:
        """Converts the registered images and the points of `reconstruction`."""
        import pycolmap

        with tempfile.TemporaryDirectory() as directory:
            check_type("reconstruction", reconstruction, pycolmap.Reconstruction).write(directory)
            return cls(read_model(directory)._model)

    def to_pycolmap(self) -> "pycolmap.Reconstruction":
        """Converts the model, without its `crs`, its up axis and any rolling-shutter motion."""
        import pycolmap

        with tempfile.TemporaryDirectory() as directory:
            self.write(directory)
            return pycolmap.Reconstruction(directory)

    def write(self, directory: PathLike, *, overwrite: bool = False) -> None:
        """Writes COLMAP's binary files. Unless `overwrite`, `directory` must be new or empty."""
        with open_call() as call:
            _core.write_model(call, self._model, check_new_path("directory", directory, overwrite))

    @property
    def crs(self) -> str | None:
        """The CRS of the clouds and meshes. The poses and tie points are in a local frame."""
        return self._model.crs or None

    @functools.cached_property
    def images(self) -> tuple[RegisteredImage, ...]:
        """The registered images, in the order of their IDs."""
        return tuple(
            RegisteredImage(
                os.fsdecode(name), Camera._wrap(camera), make_read_only(unpack_pose(pose))
            )
            for name, camera, pose in self._model.list_images()
        )

    @functools.cached_property
    def _point_records(self) -> list[NDArray[np.uint8]]:
        return [make_read_only(records) for records in self._model.list_points()]

    @property
    def points(self) -> NDArray[np.float64]:
        """The (N, 3) world coordinates of the tie points."""
        return self._point_records[0].view(np.float64)

    @property
    def point_colors(self) -> NDArray[np.uint8]:
        """The (N, 3) RGB colors of the tie points."""
        return self._point_records[1]

    @property
    def point_errors(self) -> NDArray[np.float64]:
        """The (N,) mean reprojection errors of the tie points, in pixels."""
        return self._point_records[2].view(np.float64)[:, 0]

    def __repr__(self) -> str:
        return f"<Model of {len(self.images)} images and {len(self.points)} points>"


def read_model(directory: PathLike) -> Model:
    """Reads a binary or text COLMAP model from `directory` or its sparse/0."""
    with open_call() as call:
        return Model(_core.read_model(call, check_path("directory", directory)))
