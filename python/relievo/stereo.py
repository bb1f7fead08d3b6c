"""Stereo matching of a rectified pair."""

import functools
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import check_samples, dequantize
from relievo.errors import ArgumentError
from relievo.options import StereoOptions


class Disparities:
    """The result of `compute_disparity`, for the left image.

    `disparity` is the left x minus the right x, in pixels. It is infinite where it is invalid.
    """

    def __init__(self, disparity: NDArray[np.float32], confidence: NDArray[np.uint8]) -> None:
        self.disparity = disparity
        self._quantized_confidence = confidence

    @functools.cached_property
    def confidence(self) -> NDArray[np.float32]:
        """From 0 to 1. For the default method, the probability of an error of at most 1 pixel."""
        return dequantize(self._quantized_confidence)


def compute_disparity(
    left: ArrayLike, right: ArrayLike, **options: Unpack[StereoOptions]
) -> Disparities:
    """Matches a rectified pair, as `relievo stereo` does.

    The images are gray or RGB, of uint8, uint16, or floats from 0 to 1 or to 255. Without
    `max_disparity`, the range is estimated. `StereoOptions` lists the `options`.
    """
    left, right = check_samples("left", left), check_samples("right", right)
    if left.shape[:2] != right.shape[:2]:
        raise ArgumentError(
            f"right must have the size of left, {left.shape[:2]}, but has {right.shape[:2]}"
        )
    with open_call(options, StereoOptions) as call:
        disparity, confidence = _core.match_pair(call, left, right)
    return Disparities(disparity.view(np.float32)[..., 0], confidence[..., 0])
