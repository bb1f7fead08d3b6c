"""Registration of two images of different wavelengths."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    MAX_SEED,
    check_image,
    check_image_size,
    check_integer,
    check_reals,
    check_samples,
    pack_records,
)
from relievo.errors import ArgumentError, ProcessingError
from relievo.options import ResourceOptions

MIN_SIDE_PX = 48


@dataclass(frozen=True, eq=False)
class Alignment:
    """The result of `align_images`.

    `moving_from_fixed` is a 3x3 homography, in which the center of the first pixel is (0, 0), as in
    OpenCV. `inlier_ratio` is the fraction of the overlapping blocks that agree with it. `width` and
    `height` are those of the fixed image.
    """

    moving_from_fixed: NDArray[np.float64]
    inlier_ratio: float
    width: int
    height: int

    def warp(self, moving: ArrayLike) -> NDArray[np.float32]:
        """Resamples `moving` onto the fixed image's pixels. Those outside it are NaN."""
        samples = check_image("moving", moving, np.integer, np.floating)
        check_reals("moving", samples, samples.shape)
        homography = list(check_reals("moving_from_fixed", self.moving_from_fixed, (3, 3)).flat)
        size = [check_integer(name, vars(self)[name], 1, 2**31 - 1) for name in ("width", "height")]
        check_image_size("width x height", *size)
        with open_call() as call:
            channels = [
                _core.warp_perspective(call, pack_records(channel, np.float32), homography, *size)
                for channel in np.split(samples, samples.shape[2], axis=2)
            ]
        warped = np.concatenate(channels, axis=2).view(np.float32)
        return warped[..., 0] if np.ndim(moving) == 2 else warped


def _prepare_samples(name: str, image: ArrayLike) -> NDArray[Any]:
    samples = check_image(name, image, np.uint8, np.uint16, np.floating)
    if min(samples.shape[:2]) < MIN_SIDE_PX:
        raise ArgumentError(
            f"{name} must be at least {MIN_SIDE_PX} pixels on each side, not {samples.shape[:2]}"
        )
    if samples.dtype.kind == "f":  # Such as temperatures or radiances.
        samples = check_reals(name, samples, samples.shape).astype(np.float64)
        samples -= samples.min()
        samples = 255 * (samples / (samples.max() or 1))
    return check_samples(name, samples)


def align_images(
    fixed: ArrayLike, moving: ArrayLike, *, seed: int = 0, **options: Unpack[ResourceOptions]
) -> Alignment:
    """Registers two images of about the same field of view, as `relievo align` does.

    They are gray or RGB, of uint8, uint16 or floats, and may differ in wavelength and resolution.
    Raises `ProcessingError` if no homography is confirmed.
    """
    fixed, moving = _prepare_samples("fixed", fixed), _prepare_samples("moving", moving)
    with open_call(options) as call:
        homography, inlier_ratio, is_aligned = _core.align_images(
            call, fixed, moving, check_integer("seed", seed, 0, MAX_SEED)
        )
    if not is_aligned:
        raise ProcessingError(
            f"moving cannot be aligned with fixed: the best inlier ratio is {inlier_ratio:.0%}"
        )
    return Alignment(np.reshape(homography, (3, 3)), inlier_ratio, fixed.shape[1], fixed.shape[0])
