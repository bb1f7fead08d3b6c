"""The archive of textures and scanned shapes from which scenes are composed."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

TEXTURE_SIZE = 256
GRID_SIZE = 20  # Scans are decimated by clustering their vertices on a grid of this many cells.


class Mesh(NamedTuple):
    vertices: NDArray[np.float32]  # Within [-1, 1] on each axis.
    faces: NDArray[np.int64]


class Assets(NamedTuple):
    textures: NDArray[np.uint8]  # [N, TEXTURE_SIZE, TEXTURE_SIZE, 3]
    meshes: list[Mesh]


def read_decimated_mesh(path: Path) -> Mesh:
    import trimesh  # Only the preparation needs it.

    mesh = trimesh.load_mesh(path, process=False, skip_materials=True)
    vertices = (mesh.vertices - mesh.bounds.mean(0)) / (mesh.extents.max() / 2)
    cells = np.round(vertices * GRID_SIZE / 2)
    _, clusters, sizes = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(clusters, axis) / sizes for axis in vertices.T], 1)
    faces = clusters[mesh.faces]
    return Mesh(means.astype(np.float32), faces[(faces != np.roll(faces, 1, 1)).all(1)])


def crop_texture(path: Path, random: np.random.Generator) -> Image.Image:
    """Of a few random crops, returns that with the least black, which is an atlas's unused area."""
    with Image.open(path) as file:
        image = file.convert("RGB")
    size = max(min(image.size) * random.uniform(0.25, 0.6), min(*image.size, TEXTURE_SIZE))
    corners = random.random((6, 2)) * (np.array(image.size) - size)
    crops = [
        image.resize((TEXTURE_SIZE, TEXTURE_SIZE), box=(x, y, x + size, y + size))
        for x, y in corners
    ]
    return min(crops, key=lambda crop: float((np.asarray(crop).max(2) < 8).mean()))


def write_assets(path: Path, mesh_paths: Iterable[Path], image_paths: Iterable[Path]) -> None:
    random = np.random.default_rng(0)
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
        for index, mesh in enumerate(map(read_decimated_mesh, mesh_paths)):
            with archive.open(f"{index}.npz", "w") as file:
                vertices = mesh.vertices.astype(np.float16)
                np.savez(file, vertices=vertices, faces=mesh.faces.astype(np.uint16))
        for index, image_path in enumerate(image_paths):
            with archive.open(f"{index}.jpg", "w") as file:
                crop_texture(image_path, random).save(file, "JPEG", quality=90)


def read_assets(path: Path) -> Assets:
    textures, meshes = [], []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            file = io.BytesIO(archive.read(name))
            if name.endswith(".jpg"):
                textures.append(np.asarray(Image.open(file)))
            else:
                arrays = np.load(file)
                meshes.append(
                    Mesh(arrays["vertices"].astype(np.float32), arrays["faces"].astype(np.int64))
                )
    if not textures or not meshes:
        raise ValueError(f"{path} must contain at least one texture and one mesh")
    return Assets(np.stack(textures), meshes)
