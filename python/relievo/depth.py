"""Multi-view depth estimation, and the consistency check between depth maps."""

from collections.abc import Sequence
from typing import Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    check_image_size,
    check_integer,
    check_list,
    check_reals,
    check_shape,
    check_type,
    convert_to_array,
    dequantize,
    pack_records,
)
from relievo.errors import ArgumentError
from relievo.options import DepthOptions, ResourceOptions
from relievo.progress import Progress
from relievo.views import Views

MIN_DEPTH = 1e-9
NORMAL_SCALE = 127


def _check_depth(name: str, value: ArrayLike) -> NDArray[np.float32]:
    depth = convert_to_array(name, value)
    check_shape(name, depth, ("height", "width"))
    check_image_size(name, depth.shape[1], depth.shape[0])
    depth = check_reals(name, depth, depth.shape, minimum=0).astype(np.float32, copy=False)
    if np.any((depth > 0) & (depth < MIN_DEPTH)):
        raise ArgumentError(f"{name} must be 0 or at least {MIN_DEPTH}")
    return depth


class DepthMap:
    """The immutable geometry of one `View`.

    `depth` is (height, width): the z coordinate in the camera frame, or 0 where it is unknown.
    `confidence` is from 0 to 1, and 1 by default. `normals` is (height, width, 3), in the camera
    frame and toward the camera; by default they are fitted to the depths.
    """

    def __init__(
        self,
        depth: ArrayLike,
        confidence: ArrayLike | None = None,
        normals: ArrayLike | None = None,
    ) -> None:
        depth = _check_depth("depth", depth)
        weights = np.where(depth > 0, np.float32(255), 0)
        if confidence is not None:
            weights *= check_reals("confidence", confidence, depth.shape, minimum=0, maximum=1)
        packed_normals = np.zeros((*((0, 0) if normals is None else depth.shape), 4), np.int8)
        if normals is not None:
            normals = check_reals("normals", normals, (*depth.shape, 3)).astype(np.float32)
            lengths = np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-12)
            packed_normals[..., :3] = np.round(NORMAL_SCALE * normals / lengths)
            if np.any((depth > 0) & ~packed_normals.any(axis=-1)):
                raise ArgumentError("normals must be nonzero wherever depth is")
        self._depth_map = _core.create_depth_map(
            pack_records(depth[..., np.newaxis], np.float32),
            pack_records(weights.round()[..., np.newaxis], np.uint8),
            pack_records(packed_normals, np.int8),
        )

    @classmethod
    def _wrap(cls, depth_map: _core.DepthMap) -> Self:
        instance = cls.__new__(cls)
        instance._depth_map = depth_map
        return instance

    @property
    def depth(self) -> NDArray[np.float32]:
        """A read-only view of the depths."""
        return self._depth_map.list_channels()[0].view(np.float32)[..., 0]

    @property
    def confidence(self) -> NDArray[np.float32]:
        """A copy of the confidences."""
        return dequantize(self._depth_map.list_channels()[1][..., 0])

    @property
    def normals(self) -> NDArray[np.float32] | None:
        """A copy of the unit normals, or None if they are yet to be fitted."""
        normals = self._depth_map.list_channels()[2].view(np.int8)[..., :3]
        return dequantize(normals, NORMAL_SCALE) if normals.size else None

    @property
    def is_filtered(self) -> bool:
        """Whether this is a result of `filter_depth_maps`."""
        return self._depth_map.list_channels()[3].size > 0


DepthMapLike: TypeAlias = DepthMap | ArrayLike


def estimate_depth(views: Views, index: int, **options: Unpack[DepthOptions]) -> DepthMap:
    """Matches `views[index]` against its source views. The result still has outliers."""
    index = check_integer("index", index, 0, len(check_type("views", views, Views)) - 1)
    with open_call(options, DepthOptions) as call:
        return DepthMap._wrap(_core.estimate_depth_maps(call, views._view_set, [index])[0])


def estimate_depth_maps(
    views: Views, *, progress: Progress = None, **options: Unpack[DepthOptions]
) -> list[DepthMap]:
    """Runs `estimate_depth` on all `views` in parallel."""
    indices = range(len(check_type("views", views, Views)))
    with open_call(options, DepthOptions, progress) as call:
        depth_maps = _core.estimate_depth_maps(call, views._view_set, list(indices))
    return [DepthMap._wrap(depth_map) for depth_map in depth_maps]


def ensure_filtered(
    call: _core.Call, views: Views, depth_maps: Sequence[DepthMapLike]
) -> list[_core.DepthMap]:
    """Validates `depth_maps`, and filters them unless they are filtered."""
    check_type("views", views, Views)
    checked_maps = []
    for index, value in enumerate(check_list("depth_maps", depth_maps, len(views))):
        name = f"depth_maps[{index}]"
        depth_map = value if isinstance(value, DepthMap) else DepthMap(_check_depth(name, value))
        check_shape(name, depth_map.depth, (views[index].camera.height, views[index].camera.width))
        checked_maps.append(depth_map)
    if len({depth_map.is_filtered for depth_map in checked_maps}) > 1:
        raise ArgumentError("depth_maps must be all filtered or all unfiltered")
    converted_maps = [depth_map._depth_map for depth_map in checked_maps]
    if checked_maps[0].is_filtered:
        return converted_maps
    return _core.filter_depth_maps(call, views._view_set, converted_maps)


def filter_depth_maps(
    views: Views,
    depth_maps: Sequence[DepthMapLike],
    *,
    progress: Progress = None,
    **options: Unpack[ResourceOptions],
) -> list[DepthMap]:
    """Keeps the depths that other views confirm, and averages them.

    `depth_maps` has one `DepthMap` or depth array per view, of that view's size.
    """
    with open_call(options, progress=progress) as call:
        return [DepthMap._wrap(depth_map) for depth_map in ensure_filtered(call, views, depth_maps)]
