"""Checks arguments, and converts arrays to and from the byte records of `_core`."""

import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from relievo import _core
from relievo.errors import ArgumentError, ArgumentTypeError

PathLike: TypeAlias = str | os.PathLike[str]
# A string denotes an axis of any length.
Shape: TypeAlias = tuple[int | str, ...]
T = TypeVar("T")

# Squared distances of larger coordinates would overflow float32.
MAX_COORDINATE = 1e12
MAX_SEED = 2**32 - 1


def check_type(name: str, value: object, expected_type: type[T]) -> T:
    if not isinstance(value, expected_type):
        raise ArgumentTypeError(
            f"{name} must be of type {expected_type.__name__}, not {type(value).__name__}"
        )
    return value


def check_list(name: str, values: Iterable[T], length: int | None = None) -> list[T]:
    try:
        if isinstance(values, str | bytes | Mapping):
            raise TypeError
        iterator = iter(values)
    except TypeError:
        raise ArgumentTypeError(f"{name} must be a sequence, not {type(values).__name__}") from None
    elements = list(iterator)
    if length is not None and len(elements) != length:
        raise ArgumentError(f"{name} must have {length} elements, but has {len(elements)}")
    return elements


def check_number(name: str, value: Any, minimum: float, maximum: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ArgumentTypeError(f"{name} must be a number, not {type(value).__name__}")
    number: Any = value
    if not minimum <= number <= maximum:
        raise ArgumentError(f"{name} must be from {minimum:.10g} to {maximum:.10g}, but is {value}")
    return float(number)


def check_integer(name: str, value: Any, minimum: int, maximum: int) -> int:
    if not isinstance(value, numbers.Integral):
        raise ArgumentTypeError(f"{name} must be an integer, not {type(value).__name__}")
    return int(check_number(name, value, minimum, maximum))


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ArgumentTypeError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def encode_text(name: str, text: object) -> bytes:
    try:
        encoded = os.fsencode(check_type(name, text, str))
    except UnicodeError as error:
        raise ArgumentError(f"{name} cannot be encoded: {error}") from None
    if not encoded or b"\0" in encoded:
        raise ArgumentError(f"{name} must not be empty or contain a null character")
    return encoded


def check_path(name: str, value: object) -> Path:
    """Returns an absolute path, since another thread may change the working directory."""
    if not isinstance(value, str | os.PathLike):
        raise ArgumentTypeError(f"{name} must be a path, not {type(value).__name__}")
    text = os.fsdecode(value)
    encode_text(name, text)
    return Path(text).absolute()


def check_optional_path(name: str, value: PathLike | None) -> Path | None:
    return None if value is None else check_path(name, value)


def check_new_path(name: str, value: object, overwrite: bool) -> Path:
    path = check_path(name, value)
    is_occupied = any(path.iterdir()) if path.is_dir() else path.exists()
    if not check_flag("overwrite", overwrite) and is_occupied:
        raise ArgumentError(f"{name}: {path} exists; pass overwrite=True to replace it")
    return path


def convert_to_array(name: str, value: ArrayLike) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ArgumentTypeError(f"{name} must be an array: {error}") from None


def check_shape(name: str, array: NDArray[Any], *shapes: Shape) -> None:
    for shape in shapes:
        if len(shape) == array.ndim and all(
            isinstance(expected, str) or expected == actual
            for expected, actual in zip(shape, array.shape, strict=True)
        ):
            return
    expected_text = " or ".join(str(shape).replace("'", "") for shape in shapes)
    raise ArgumentError(f"{name} must have the shape {expected_text}, but has {array.shape}")


def check_dtype(name: str, array: NDArray[Any], *dtypes: type) -> None:
    if not any(np.issubdtype(array.dtype, dtype) for dtype in dtypes) or array.dtype.kind == "m":
        expected_text = " or ".join(dtype.__name__ for dtype in dtypes)
        raise ArgumentTypeError(f"{name} must have the dtype {expected_text}, not {array.dtype}")


def check_range(name: str, array: NDArray[Any], minimum: float, maximum: float) -> None:
    if array.size == 0:
        return
    actual_minimum, actual_maximum = array.min().item(), array.max().item()
    if not (np.isfinite(actual_minimum) and np.isfinite(actual_maximum)):
        raise ArgumentError(f"{name} must be finite, but contains NaN or infinity")
    if actual_minimum < minimum or actual_maximum > maximum:
        raise ArgumentError(
            f"{name} must be from {minimum:.10g} to {maximum:.10g}, but ranges from "
            f"{actual_minimum:g} to {actual_maximum:g}"
        )


def check_reals(
    name: str,
    value: ArrayLike,
    *shapes: Shape,
    minimum: float = -MAX_COORDINATE,
    maximum: float = MAX_COORDINATE,
) -> NDArray[Any]:
    array = convert_to_array(name, value)
    check_dtype(name, array, np.floating, np.integer)
    check_shape(name, array, *shapes)
    check_range(name, array, minimum, maximum)
    return array


def check_indices(name: str, value: ArrayLike, shape: Shape, count: int) -> NDArray[Any]:
    array = convert_to_array(name, value)
    check_dtype(name, array, np.integer)
    return check_reals(name, array, shape, minimum=0, maximum=count - 1)


def check_bytes(name: str, value: ArrayLike, shape: Shape) -> NDArray[np.uint8]:
    array = convert_to_array(name, value)
    check_dtype(name, array, np.uint8)
    check_shape(name, array, shape)
    return array


def check_image_size(name: str, width: int, height: int) -> None:
    if not 0 < width * height <= _core.MAX_IMAGE_PIXEL_COUNT:
        raise ArgumentError(
            f"{name} must have 1 to {_core.MAX_IMAGE_PIXEL_COUNT} pixels, but is {width}x{height}"
        )


def check_image(name: str, value: ArrayLike, *dtypes: type) -> NDArray[Any]:
    """Returns a gray or RGB image with three axes."""
    array = convert_to_array(name, value)
    check_dtype(name, array, *dtypes)
    check_shape(name, array, ("height", "width"), ("height", "width", 1), ("height", "width", 3))
    check_image_size(name, array.shape[1], array.shape[0])
    return np.atleast_3d(array)


def check_samples(name: str, value: ArrayLike) -> NDArray[Any]:
    """Returns a contiguous image of uint8, uint16, or float32 from 0 to 255."""
    array = check_image(name, value, np.uint8, np.uint16, np.floating)
    if array.dtype.kind == "f":
        check_range(name, array, 0, 255)
        return np.require(array, np.float32, ["C", "A"])
    return np.require(array, array.dtype.type, ["C", "A"])


def pack_records(array: ArrayLike, dtype: DTypeLike) -> NDArray[np.uint8]:
    """Views the last axis of `array` as bytes. Copies it only to convert it."""
    return np.require(array, dtype, ["C", "A"]).view(np.uint8)


def dequantize(array: NDArray[Any], scale: int = 255) -> NDArray[np.float32]:
    result: NDArray[np.float32] = np.divide(array, scale, dtype=np.float32)
    return result


def make_read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def unpack_colors(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Drops the padding channel. The copy is contiguous, as OpenCV requires."""
    return np.stack([pixels[..., channel] for channel in range(3)], axis=-1)
