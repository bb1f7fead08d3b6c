"""Calibrations and poses.

A pose is a 4x4 `cam_from_world` matrix, with x right, y down and z forward. The center of the first
pixel is (0.5, 0.5). Both conventions are COLMAP's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._validation import (
    check_image_size,
    check_integer,
    check_number,
    check_reals,
    check_type,
    pack_records,
)
from relievo.errors import ArgumentError, ProcessingError

MAX_SIDE_PX = 100_000


@dataclass(frozen=True)
class Camera:
    """A calibration, with the name and the parameter order of one of COLMAP's camera models."""

    model: str
    width: int
    height: int
    parameters: tuple[float, ...]

    def __post_init__(self) -> None:
        camera = self._convert()
        for name in ("width", "height"):
            object.__setattr__(self, name, getattr(camera, name))
        object.__setattr__(self, "parameters", tuple(camera.parameters))

    @classmethod
    def pinhole(cls, width: int, height: int, focal_length: float) -> Self:
        """Returns a camera without distortion, whose principal point is the image's center."""
        focal_length = check_number("focal_length", focal_length, 1, 1e7)
        center_x = check_integer("width", width, 1, MAX_SIDE_PX) / 2
        center_y = check_integer("height", height, 1, MAX_SIDE_PX) / 2
        return cls("PINHOLE", width, height, (focal_length, focal_length, center_x, center_y))

    @classmethod
    def _wrap(cls, camera: _core.Camera) -> Self:
        # Not validated, since a model's camera of a mirrored image has a negative focal length.
        instance = cls.__new__(cls)
        vars(instance).update(
            model=camera.model,
            width=camera.width,
            height=camera.height,
            parameters=tuple(camera.parameters),
        )
        return instance

    def _convert(self) -> _core.Camera:
        width = check_integer("width", self.width, 1, MAX_SIDE_PX)
        height = check_integer("height", self.height, 1, MAX_SIDE_PX)
        check_image_size("width x height", width, height)
        parameters = check_reals("parameters", self.parameters, ("count",)).astype(float).tolist()
        model = check_type("model", self.model, str).encode(errors="replace").decode()
        try:
            return _core.create_camera(model, width, height, parameters)
        except ProcessingError as error:
            raise ArgumentError(f"model and parameters: {error}") from None

    @property
    def calibration_matrix(self) -> NDArray[np.float64]:
        """The 3x3 matrix of the focal lengths and the principal point."""
        fx, fy, cx, cy = self._convert().get_pinhole_parameters()
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps (N, 3) points in the camera frame to (N, 2) pixels, or NaN outside the model."""
        records = pack_records(check_reals("points", points, ("N", 3)), np.float64)
        return self._convert().project(records).view(np.float64)

    def unproject(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """Maps (N, 2) pixels to (N, 3) unit directions, or NaN where there is none."""
        records = pack_records(check_reals("pixels", pixels, ("N", 2)), np.float64)
        return self._convert().unproject(records).view(np.float64)


def pack_pose(name: str, pose: ArrayLike) -> list[float]:
    matrix = check_reals(name, pose, (4, 4), (3, 4)).astype(np.float64)
    rotation = matrix[:3, :3]
    tolerance = 1e-3
    if (
        not np.allclose(rotation @ rotation.T, np.eye(3), atol=tolerance)
        or np.linalg.det(rotation) < 0
        or not np.allclose(matrix[3:], (0, 0, 0, 1), atol=tolerance)
    ):
        raise ArgumentError(f"{name} must be a rotation and a translation")
    return list(matrix[:3].flat)


def unpack_pose(values: list[float]) -> NDArray[np.float64]:
    return np.array([*values, 0, 0, 0, 1], np.float64).reshape(4, 4)


def look_at(center: ArrayLike, target: ArrayLike) -> NDArray[np.float64]:
    """Returns the pose of a camera at `center` that faces `target`, with z up and no roll."""
    center = check_reals("center", center, (3,)).astype(float)
    target = check_reals("target", target, (3,)).astype(float)
    direction = target - center
    if not np.hypot(*direction[:2]) > 1e-9 * np.linalg.norm(direction):
        raise ArgumentError("target must differ from center in x or y, or the roll is undefined")
    return unpack_pose(_core.look_at(center.tolist(), target.tolist()))
