"""Places random shapes in front of a camera that is one unit above the ground."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from relievo.training.rendering.shapes import Array, ShapeKind


def sample_log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def make_rotation(axis: int, angle_rad: float) -> Array:
    cosine, sine = math.cos(angle_rad), math.sin(angle_rad)
    rotation = np.array([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]])
    return np.roll(rotation, axis, (0, 1))


@dataclasses.dataclass(frozen=True)
class PinholeView:
    width: int
    height: int
    focal_length: float
    cam_from_world: Array  # The rotation.
    center: Array

    def get_projection(self) -> Array:
        """Returns the 3x3 matrix that projects offsets from `center`; pixel centers are at 0.5."""
        f = self.focal_length
        calibration = np.array([[f, 0, self.width / 2], [0, f, self.height / 2], [0, 0, 1]])
        return calibration @ self.cam_from_world


class Instance(NamedTuple):
    kind: ShapeKind
    rotation: Array
    half_sizes: Array
    center: Array
    distance: float  # The typical distance from the camera, which sets the scale of the texture.
    is_glossy: bool = False


def sample_view(random: np.random.Generator, width: int, height: int, pitch: float) -> PinholeView:
    """`pitch` is in radians, downward from the +y axis."""
    rotation = make_rotation(2, random.normal(0, 0.04)) @ make_rotation(0, math.pi / 2 + pitch)
    focal_length = width * sample_log_uniform(random, 0.7, 2)
    return PinholeView(width, height, focal_length, rotation, np.array([0, 0, 1.0]))


def sample_object(
    random: np.random.Generator, view: PinholeView, yaw: float, max_distance: float
) -> Instance:
    kinds = list(ShapeKind)
    kind = kinds[random.choice(len(kinds), p=[0.36, 0.2, 0.15, 0.14, 0.08, 0.03, 0.04])]
    pixel = random.uniform(-0.1, 1.1, 2) * [view.width, view.height]
    ray = np.linalg.solve(view.get_projection(), [*pixel, 1])
    distance = min(1 / max(-ray[2], 1e-6), max_distance * random.uniform(0.6, 1))
    is_upright = random.random() < 0.7
    if not is_upright:
        distance *= random.uniform(0.55, 1)
    radius = distance * view.width / view.focal_length * sample_log_uniform(random, 0.02, 0.2)
    half_sizes = radius * np.exp(random.normal(0, 0.15 if kind == ShapeKind.SCAN else 0.4, 3))
    if kind == ShapeKind.TERRAIN:
        half_sizes *= [2, 2, 0.25]
    elif kind in (ShapeKind.BOX, ShapeKind.ROUNDED) and random.random() < 0.25:
        half_sizes *= [*[sample_log_uniform(random, 0.03, 0.3)] * 2, 2.5]  # A pole.
    half_sizes = np.minimum(half_sizes, 0.35 * distance)
    center = view.center + distance * ray
    rotation = make_rotation(2, yaw if random.random() < 0.4 else random.uniform(0, 7))
    if is_upright:
        center[2] = max(center[2], 0.6 * half_sizes[2])
    else:
        rotation = make_rotation(0, random.uniform(0, 7)) @ rotation
    is_glossy = kind != ShapeKind.FOLIAGE and random.random() < 0.15
    return Instance(kind, rotation, half_sizes, center, distance, is_glossy)


def sample_street(random: np.random.Generator, yaw: float) -> list[Instance]:
    """Returns rows of buildings, plants, poles and glossy vehicles along the direction `yaw`."""
    instances = []
    rotation = make_rotation(2, yaw)

    def place(kind: ShapeKind, x: float, y: float, sizes: Array, lift: float = 0) -> None:
        center = rotation @ [x, y, sizes[2] + lift]
        is_glossy = random.random() < (0.8 if kind == ShapeKind.ROUNDED else 0.1)
        instances.append(Instance(kind, rotation, sizes, center, max(y, 4), is_glossy))

    for side in (-1, 1):
        curb = random.uniform(1.2, 5)
        for y in random.uniform(3, 45, random.integers(0, 7)):
            sizes = random.uniform([1, 1, 1], [3, 6, 5])
            place(ShapeKind.BOX, side * (curb + random.uniform(1, 5) + sizes[0]), y, sizes)
        for y in random.uniform(4, 35, random.integers(2, 16)):
            kind = ShapeKind.FOLIAGE if random.random() < 0.7 else ShapeKind.FENCE
            sizes = random.uniform(0.7, 1.3, 3) * sample_log_uniform(random, 0.5, 2.5)
            place(kind, side * (curb + random.uniform(0, 4) + sizes[0]), y, sizes)
        for y in random.uniform(3, 25, random.integers(0, 5)):
            radius = random.uniform(0.02, 0.08)
            place(ShapeKind.BOX, side * curb, y, np.array([radius, radius, random.uniform(0.5, 2)]))
        for y in 4 + 20 * random.random(random.integers(1, 6)) ** 2:
            x, sizes = side * random.uniform(0, curb + 1), random.uniform(0.8, 1.3, 3)
            place(ShapeKind.ROUNDED, x, y, sizes * [0.55, 1.25, 0.26], lift=0.08)
            place(ShapeKind.ROUNDED, x, y, sizes * [0.5, 0.85, 0.35], lift=0.25)
    return instances


def sample_layout(
    random: np.random.Generator, width: int, height: int
) -> tuple[PinholeView, list[Instance]]:
    """Returns a street, or clutter in a room or in the open, seen from level to overhead."""
    is_street = random.random() < 0.3
    pitch = random.normal(0.08, 0.06) if is_street else 1.5 * random.random() ** 2.5 - 0.05
    view = sample_view(random, width, height, pitch)
    yaw = random.normal(0, 0.2) if is_street else random.uniform(-0.8, 0.8)
    rotation = make_rotation(2, yaw)
    ground_distance = 1 / math.sin(min(pitch + 0.4 * height / view.focal_length, 1.5) + 0.05)
    max_distance = 40 if is_street else ground_distance * sample_log_uniform(random, 1.3, 6)

    def make_slab(center: Array, half_sizes: Array, distance: float) -> Instance:
        is_glossy = random.random() < 0.12
        return Instance(ShapeKind.BOX, rotation, half_sizes, rotation @ center, distance, is_glossy)

    instances = [make_slab(np.array([0, 0, -1.0]), np.array([200, 200, 1.0]), ground_distance)]
    if random.random() < 0.2 and not is_street:
        sizes = ground_distance * np.array([1.5, 1.5, random.uniform(0.01, 0.08)])
        center = np.array([0, ground_distance * math.cos(pitch), sizes[2] / 2])
        instances.append(Instance(ShapeKind.TERRAIN, rotation, sizes, center, ground_distance))
    wall_height = max_distance * (1 if random.random() < 0.7 else random.uniform(0.05, 0.3))
    for axis, side in ((1, 1),) if is_street else ((1, 1), (0, 1), (0, -1)):
        distance = max_distance * (1 if axis == 1 else random.uniform(0.3, 1.2))
        sizes = np.array([200, 200, wall_height])
        sizes[axis] = 1
        instances.append(make_slab(np.eye(3)[axis] * side * (distance + 1), sizes, distance))
    if is_street:
        instances += sample_street(random, yaw)
    object_count = int(sample_log_uniform(random, *((1, 8) if is_street else (6, 60))))
    instances += [sample_object(random, view, yaw, max_distance) for _ in range(object_count)]
    return view, instances
