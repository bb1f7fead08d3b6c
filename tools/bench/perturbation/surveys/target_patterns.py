"""The patterns of survey targets and of their distractors."""

from collections.abc import Callable

import cv2
import numpy as np
from shared_tools import Array

from perturbation.rectangle_scenes import Generator

# Maps coordinates from -1 to 1 to 0 for black, 1 for white, and NaN where the ground shows.
Pattern = Callable[[Array, Array], Array]

# OpenCV's dictionaries, with the side of their markers in cells.
DICTIONARIES = {"DICT_4X4_50": 6, "DICT_5X5_100": 7, "DICT_6X6_250": 8, "DICT_APRILTAG_36h11": 8}


def create_board(cell_count: int) -> Pattern:
    return lambda u, v: (
        (np.floor((u + 1) * cell_count / 2) + np.floor((v + 1) * cell_count / 2)) % 2
    )


def draw_hourglass(u: Array, v: Array) -> Array:
    return (np.abs(u) > np.abs(v)).astype(float)


def sample_cross(generator: Generator, is_painted: bool) -> Pattern:
    half_width = generator.uniform(0.13, 0.28)
    is_diagonal = not is_painted and generator.random() < 0.5
    arm_color = float(generator.random() < 0.7)

    def draw_cross(u: Array, v: Array) -> Array:
        if is_diagonal:
            u, v = (u + v) / np.sqrt(2), (u - v) / np.sqrt(2)
        is_arm = np.minimum(np.abs(u), np.abs(v)) < half_width
        return np.where(is_arm, arm_color, np.nan if is_painted else 1 - arm_color)

    return draw_cross


def sample_coded_marker(generator: Generator) -> Pattern:
    name = str(generator.choice([*DICTIONARIES]))
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))
    marker = cv2.aruco.drawMarker(dictionary, int(generator.integers(50)), DICTIONARIES[name])
    cells = np.pad(marker / 255, 1, constant_values=1)

    def draw_marker(u: Array, v: Array) -> Array:
        rows, columns = (np.clip((x + 1) / 2 * len(cells), 0, len(cells) - 1) for x in (-v, u))
        return cells[rows.astype(int), columns.astype(int)]

    return draw_marker


def draw_paving(u: Array, v: Array) -> Array:
    return np.where((np.minimum(u * 3 % 1, v * 3 % 1)) < 0.15, 0.1, 0.7)


def draw_parking_bays(u: Array, v: Array) -> Array:
    return np.where((np.abs(v) < 0.04) | ((u * 1.5 + 0.06) % 1 < 0.12), 0.95, 0.25)


# The sampler of each kind of target, and its smallest width in pixels.
TARGET_KINDS: dict[str, tuple[Callable[[Generator], Pattern], float]] = {
    "checker": (lambda _: create_board(2), 10),
    "hourglass": (lambda _: draw_hourglass, 10),
    "board": (lambda generator: create_board(int(generator.choice([3, 4, 4, 6]))), 30),
    "cloth cross": (lambda generator: sample_cross(generator, is_painted=False), 13),
    "painted cross": (lambda generator: sample_cross(generator, is_painted=True), 16),
    "coded": (sample_coded_marker, 26),
}
DISTRACTOR_PATTERNS = [create_board(12), draw_paving, draw_parking_bays]
