"""Feature extraction, matching and structure from motion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    check_bytes,
    check_indices,
    check_list,
    check_range,
    check_reals,
    check_type,
    convert_to_array,
    pack_records,
)
from relievo.errors import ArgumentError, ArgumentTypeError
from relievo.images import ImageLike, convert_image, convert_images
from relievo.models import Model
from relievo.options import CameraOptions, ResourceOptions
from relievo.progress import Progress

KEYPOINT_DTYPE = np.dtype([("position", np.float32, 2), ("color", np.uint8, 3)], align=True)
DESCRIPTOR_LENGTH = 128
MAX_DESCRIPTOR_COMPONENT = 127
MAX_KEYPOINT_COUNT = 65_535

FeatureRecords: TypeAlias = tuple[NDArray[np.uint8], NDArray[np.uint8]]


@dataclass(frozen=True, eq=False)
class Features:
    """The features of one image.

    `keypoints` is (N, 2), in pixels of the full image. `descriptors` is (N, 128), non-negative and
    of any scale, as SIFT's are; with other descriptors, omit it and supply your own matches.
    `colors` is (N, 3) uint8, and colors the tie points.
    """

    keypoints: NDArray[Any]
    descriptors: NDArray[Any] | None = None
    colors: NDArray[np.uint8] | None = None


def _get_keypoint_scale(image: _core.Image) -> NDArray[np.float64]:
    return np.array(image.size, np.float64) / image.feature_size


def _pack_descriptors(name: str, features: Features) -> NDArray[np.uint8]:
    if (values := check_type(name, features, Features).descriptors) is None:
        raise ArgumentError(f"{name} has no descriptors")
    name += ".descriptors"
    descriptors = check_reals(name, values, ("N", DESCRIPTOR_LENGTH), minimum=0)
    if len(descriptors) > _core.MAX_FEATURE_COUNT:
        raise ArgumentError(
            f"{name} must have at most {_core.MAX_FEATURE_COUNT} rows, not {len(descriptors)}"
        )
    norms = np.sqrt(
        np.einsum("ij,ij->i", descriptors, descriptors, dtype=np.float64, casting="unsafe")
    )
    is_native = (
        descriptors.dtype == np.uint8
        and descriptors.max(initial=0) <= MAX_DESCRIPTOR_COMPONENT
        and norms.max(initial=0) <= 1.05 * _core.DESCRIPTOR_NORM
        and norms.sum() >= 0.95 * _core.DESCRIPTOR_NORM * len(norms)
    )
    if not is_native:
        scaled = descriptors * (_core.DESCRIPTOR_NORM / np.maximum(norms, 1e-30))[:, np.newaxis]
        descriptors = np.minimum(scaled.round(), MAX_DESCRIPTOR_COMPONENT)
    return pack_records(descriptors, np.uint8)


def _pack_features(name: str, features: Features, image: _core.Image) -> FeatureRecords:
    check_type(name, features, Features)
    keypoints = check_reals(f"{name}.keypoints", features.keypoints, ("N", 2))
    count = len(keypoints)
    if count > MAX_KEYPOINT_COUNT:
        raise ArgumentError(f"{name} must have at most {MAX_KEYPOINT_COUNT} keypoints, not {count}")
    for axis, size in enumerate(image.size):
        check_range(f"{name}.keypoints[:, {axis}]", keypoints[:, axis], -1, size + 1)
    records = np.zeros((count, 1), KEYPOINT_DTYPE)
    # The mapper needs positions inside the image, but detectors differ by half a pixel.
    records["position"][:, 0] = np.clip(
        keypoints / _get_keypoint_scale(image), 0, np.array(image.feature_size) - 0.01
    )
    records["color"][:, 0] = (
        128
        if features.colors is None
        else check_bytes(f"{name}.colors", features.colors, (count, 3))
    )
    if features.descriptors is None:
        return records.view(np.uint8), np.empty((0, DESCRIPTOR_LENGTH), np.uint8)
    descriptors = _pack_descriptors(name, features)
    return records.view(np.uint8), check_bytes(
        f"{name}.descriptors", descriptors, (count, DESCRIPTOR_LENGTH)
    )


def _pack_all_features(
    features: Sequence[Features], images: list[_core.Image]
) -> list[FeatureRecords]:
    return [
        _pack_features(f"features[{index}]", image_features, images[index])
        for index, image_features in enumerate(check_list("features", features, len(images)))
    ]


def _pack_matches(
    matches: Mapping[tuple[int, int], ArrayLike], keypoint_counts: list[int]
) -> list[tuple[tuple[int, int], NDArray[np.uint8]]]:
    if not isinstance(matches, Mapping):
        raise ArgumentTypeError(f"matches must be a mapping, not {type(matches).__name__}")
    records = {}
    for pair, pair_matches in matches.items():
        name = f"matches[{pair!r}]"
        index1, index2 = check_indices(f"the key of {name}", pair, (2,), len(keypoint_counts))
        if index1 == index2 or (index2, index1) in records:
            raise ArgumentError(f"{name} must have two different image indices, in one order only")
        if convert_to_array(name, pair_matches).size == 0:
            continue
        indices = check_indices(name, pair_matches, ("M", 2), MAX_KEYPOINT_COUNT)
        for axis, image_index in enumerate((index1, index2)):
            check_range(f"{name}[:, {axis}]", indices[:, axis], 0, keypoint_counts[image_index] - 1)
        records[int(index1), int(index2)] = pack_records(indices, np.uint16)
    return list(records.items())


def _extract_features(call: _core.Call, images: list[_core.Image]) -> list[Features]:
    all_features = []
    for image, (records, descriptors) in zip(
        images, _core.extract_features(call, images), strict=True
    ):
        keypoints = records.view(KEYPOINT_DTYPE)[:, 0]
        positions = keypoints["position"] * _get_keypoint_scale(image)
        all_features.append(Features(positions, descriptors, keypoints["color"]))
    return all_features


def extract_features(image: ImageLike, **options: Unpack[ResourceOptions]) -> Features:
    """Extracts up to 8192 SIFT features, distributed evenly over the unmasked part of `image`."""
    with open_call(options) as call:
        return _extract_features(call, [convert_image("image", image)])[0]


def extract_all_features(
    images: Sequence[ImageLike], *, progress: Progress = None, **options: Unpack[ResourceOptions]
) -> list[Features]:
    """Runs `extract_features` on all `images` in parallel."""
    with open_call(options, progress=progress) as call:
        return _extract_features(call, convert_images(images))


def match_features(features1: Features, features2: Features) -> NDArray[np.uint16]:
    """Returns the (M, 2) keypoint indices of mutual nearest neighbors that pass a ratio test."""
    descriptors1 = _pack_descriptors("features1", features1)
    descriptors2 = _pack_descriptors("features2", features2)
    with open_call() as call:
        return _core.match_descriptors(call, descriptors1, descriptors2).view(np.uint16)


def match_images(
    images: Sequence[ImageLike],
    features: Sequence[Features],
    *,
    progress: Progress = None,
    **options: Unpack[CameraOptions],
) -> dict[tuple[int, int], NDArray[np.uint16]]:
    """Selects pairs of `images`, and returns `match_features` of each by its two image indices.

    Over 32 images, the pairs follow from appearance, capture order, GPS positions and any `rig`.
    """
    converted_images = convert_images(images)
    records = _pack_all_features(features, converted_images)
    for index, (keypoints, descriptors) in enumerate(records):
        if len(keypoints) != len(descriptors):
            raise ArgumentError(f"features[{index}] has no descriptors")
    with open_call(options, CameraOptions, progress) as call:
        matches = _core.match_images(call, converted_images, records)
    return {pair: indices.view(np.uint16) for pair, indices in matches}


def estimate_cameras(
    images: Sequence[ImageLike],
    features: Sequence[Features],
    matches: Mapping[tuple[int, int], ArrayLike],
    *,
    progress: Progress = None,
    **options: Unpack[CameraOptions],
) -> Model:
    """Runs structure from motion, and returns the largest model, upright and georeferenced.

    `matches` maps two image indices to (M, 2) keypoint indices. They are verified, so they may
    include outliers. An image that cannot be registered is logged as a warning.
    """
    converted_images = convert_images(images)
    records = _pack_all_features(features, converted_images)
    match_records = _pack_matches(matches, [len(keypoints) for keypoints, _ in records])
    with open_call(options, CameraOptions, progress) as call:
        return Model(_core.estimate_cameras(call, converted_images, records, match_records))
