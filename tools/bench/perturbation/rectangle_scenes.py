"""Seeded scenes of textured rectangles with their camera paths, for acceptance/rendering.py."""

from typing import Any, NamedTuple

import numpy as np
from shared_tools import Array, View, rendering

Generator = Any  # numpy.random.Generator


class RectangleScene(NamedTuple):
    rectangles: list[Any]
    views: list[View]
    field_of_view_deg: float  # Horizontal, for a pinhole camera.


def sample_texture(generator: Generator) -> Array:
    return rendering.make_texture(int(generator.integers(1 << 30)))


def sample_box(generator: Generator, center_xy: Array, size: Array) -> list[Any]:
    """Returns the faces of a box that stands on z = 0."""
    low = np.append(center_xy - size[:2] / 2, 0)
    return list(rendering.make_box(low, low + size, int(generator.integers(1 << 30))))


def sample_ground(generator: Generator) -> Any:
    return rendering.Rectangle((-8, -8, 0.01), (16, 0, 0), (0, 16, 0), sample_texture(generator))


def sample_orbit_views(
    generator: Generator, view_count: int, radius: float, height: float, target_height: float
) -> list[View]:
    return [
        rendering.make_view(
            np.array((radius * np.sin(angle), -radius * np.cos(angle), height))
            + generator.normal(0, 0.12, 3),
            np.array((0, 0, target_height)) + generator.normal(0, 0.15, 3),
        )
        for angle in np.linspace(0, 2 * np.pi, view_count, endpoint=False)
    ]


def sample_orbit(generator: Generator) -> RectangleScene:
    """A closed orbit above two boxes."""
    rectangles = [sample_ground(generator)]
    for x in (-1.2, 1.2):
        center_xy = np.array((x, generator.uniform(-1, 1)))
        rectangles += sample_box(generator, center_xy, generator.uniform(1.2, 2.4, 3))
    radius, height = generator.uniform(5.5, 7), generator.uniform(3, 6)
    views = sample_orbit_views(generator, 30, radius, height, 0.8)
    return RectangleScene(rectangles, views, generator.uniform(55, 75))


def sample_room(generator: Generator) -> RectangleScene:
    """A curved sideways path inside a closed room with a box."""
    room_size = generator.uniform((9, 9, 3), (12, 12, 6))
    rectangles = sample_box(generator, np.zeros(2), room_size)
    center_xy = generator.uniform((-1.5, 2), (1.5, 3))
    rectangles += sample_box(generator, center_xy, generator.uniform(1.2, 2.2, 3))
    curvature, target_slope = generator.uniform(-0.1, 0.1), generator.uniform(0.2, 1.4)
    views = [
        rendering.make_view(
            np.array((x, -1.5 + curvature * x * x, 1.6)) + generator.normal(0, 0.07, 3),
            np.array((target_slope * x, 3, 1.5)) + generator.normal(0, 0.2, 3),
        )
        for x in np.linspace(-3.5, 3.5, 24)
    ]
    return RectangleScene(rectangles, views, generator.uniform(65, 85))


def sample_building(generator: Generator) -> RectangleScene:
    """A closed orbit around a square or hexagonal building on unique ground. Its opposite walls, or
    all of them, are identical except for one vertical strip each; a wall may repeat one tile."""
    # Tracks around a right-angled corner need more closely spaced views.
    wall_count, view_count = generator.choice([(4, 32), (6, 24)])
    angles = np.linspace(0, 2 * np.pi, wall_count, endpoint=False) + generator.uniform(0, 1)
    corners = 2.8 * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
    facade_count = 1 if generator.random() < 0.3 else wall_count // 2
    facades = [sample_texture(generator) for _ in range(facade_count)]
    size = len(facades[0])
    tile_count = generator.choice([1, 1, 2, 4])
    strip_width = int(size * generator.uniform(0.15, 0.35))
    rectangles = [sample_ground(generator)]
    for index, corner in enumerate(corners):
        texture = np.tile(facades[index % len(facades)][:, : size // tile_count], (1, tile_count))
        strip = generator.integers(size - strip_width) + np.arange(strip_width)
        texture[:, strip] = sample_texture(generator)[:, strip]
        edge = corners[(index + 1) % wall_count] - corner
        rectangles.append(rendering.Rectangle(corner, edge, (0, 0, 4), texture))
    radius, height = generator.uniform(7, 8.5), generator.uniform(2.5, 3.5)
    views = sample_orbit_views(generator, view_count, radius, height, 1.5)
    return RectangleScene(rectangles, views, generator.uniform(55, 65))
