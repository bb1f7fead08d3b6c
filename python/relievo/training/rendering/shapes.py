"""The shapes that scenes instantiate. Each fits [-1, 1] on every axis, with z up."""

import enum
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from relievo.training.rendering.assets import Mesh

Array = NDArray[np.float64]
VARIANT_COUNT = 24


class ShapeKind(enum.Enum):
    SCAN = enum.auto()
    BOX = enum.auto()
    ROUNDED = enum.auto()
    FURNITURE = enum.auto()
    FOLIAGE = enum.auto()
    FENCE = enum.auto()
    TERRAIN = enum.auto()


def add_smooth_normals(mesh: Mesh) -> Array:
    """Returns the [T, 3, 6] positions and normals of the corners, as all shapes are stored."""
    corners = mesh.vertices[mesh.faces].astype(np.float64)
    face_normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    weights = np.repeat(face_normals, 3, 0)
    normals = np.stack([np.bincount(mesh.faces.ravel(), axis) for axis in weights.T], 1)
    normals = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
    return np.concatenate([corners, normals[mesh.faces]], 2)


def add_flat_normals(corners: Array) -> Array:
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    return add_smooth_normals(Mesh(corners.reshape(-1, 3).astype(np.float32), faces))


def triangulate_grid(points: Array) -> Array:
    indices = np.arange(points.shape[0] * points.shape[1]).reshape(points.shape[:2])
    a, b, c, d = indices[:-1, :-1], indices[:-1, 1:], indices[1:, 1:], indices[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], 2).reshape(-1, 3)
    return add_smooth_normals(Mesh(points.reshape(-1, 3).astype(np.float32), faces))


def make_boxes(centers: Array, half_sizes: Array) -> Array:
    square = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, -1, 1], [1, 1, 1], [-1, 1, 1]])
    cube = np.concatenate([sign * np.roll(square, i, 1) for i in range(3) for sign in (1, -1)])
    return add_flat_normals((centers[:, None] + half_sizes[:, None] * cube).reshape(-1, 3, 3))


def generate_rounded(random: np.random.Generator) -> Array:
    """Returns a superellipsoid, between a sphere, a cylinder and a box."""
    latitude, longitude = np.meshgrid(np.linspace(-0.5, 0.5, 17), np.linspace(0, 2, 33))
    exponents = random.choice([0.2, 0.5, 1.0], 2)

    def power(values: Array, index: int) -> Array:
        return np.asarray(np.sign(values) * np.abs(values) ** exponents[index])

    radius, height = power(np.cos(np.pi * latitude), 0), power(np.sin(np.pi * latitude), 0)
    x, y = power(np.cos(np.pi * longitude), 1), power(np.sin(np.pi * longitude), 1)
    return triangulate_grid(np.stack([radius * x, radius * y, height], 2))


def generate_furniture(random: np.random.Generator) -> Array:
    """Returns a cluster of bars and boards."""
    shape = (random.integers(4, 14), 3)
    is_thin = random.random(shape) < 0.5
    half_sizes = np.where(
        is_thin, random.uniform(0.015, 0.08, shape), random.uniform(0.3, 1, shape)
    )
    return make_boxes(random.uniform(-1, 1, shape) * (1 - half_sizes), half_sizes)


def generate_foliage(random: np.random.Generator) -> Array:
    leaf_size = random.uniform(0.03, 0.1)
    shape = (int(random.uniform(2, 12) / leaf_size**2), 1, 3)
    clumps = random.uniform(-0.6, 0.6, (12, 3))[random.integers(0, 12, shape[:2])]
    centers = clumps + random.normal(0, 0.2, shape)
    leaves = add_flat_normals(centers + random.normal(0, leaf_size, (shape[0], 3, 3)))
    trunk = make_boxes(np.array([[0, 0, -0.3]]), np.array([[0.04, 0.04, 0.7]]))
    return np.concatenate([leaves, trunk])


def generate_fence(random: np.random.Generator) -> Array:
    centers, half_sizes = [], []
    for axis in (0, 2):
        count = random.integers(2, 20)
        thickness = random.uniform(0.004, 0.2 / count + 0.004)
        for position in np.linspace(-1, 1, count):
            centers.append(np.eye(3)[axis] * position)
            half_sizes.append(np.eye(3)[2 - axis] + thickness)
    return make_boxes(np.array(centers), np.array(half_sizes))


def generate_terrain(random: np.random.Generator) -> Array:
    """Returns a height field, which also serves as cloth or a relief."""
    points = np.stack(np.meshgrid(*[np.linspace(-1, 1, 56)] * 2), 2)
    waves = random.normal(0, random.uniform(3, 14), (2, 12))
    heights = np.sin(points @ waves + random.uniform(0, 7, 12)).sum(2, keepdims=True) / 5
    if random.random() < 0.4:
        heights = np.abs(heights)
    return triangulate_grid(np.concatenate([points, heights.clip(-1, 1)], 2))


def generate_shapes(scans: list[Mesh]) -> dict[ShapeKind, list[Array]]:
    generators: dict[ShapeKind, Callable[[np.random.Generator], Array]] = {
        ShapeKind.ROUNDED: generate_rounded,
        ShapeKind.FURNITURE: generate_furniture,
        ShapeKind.FOLIAGE: generate_foliage,
        ShapeKind.FENCE: generate_fence,
        ShapeKind.TERRAIN: generate_terrain,
    }
    random = np.random.default_rng(0)
    return {
        ShapeKind.SCAN: [add_smooth_normals(scan) for scan in scans],
        ShapeKind.BOX: [make_boxes(np.zeros((1, 3)), np.ones((1, 3)))],
    } | {
        kind: [generate(random) for _ in range(VARIANT_COUNT)]
        for kind, generate in generators.items()
    }
