"""Point clouds and meshes, their files, and their conversion to Open3D and trimesh.

Positions are float32, as in the files. Adding `offset` gives coordinates in `crs` or, if that is
None, in the world frame of the poses. The conversions omit the offset, which viewers handle badly.
"""

import functools
import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    PathLike,
    check_bytes,
    check_indices,
    check_new_path,
    check_path,
    check_reals,
    check_shape,
    check_type,
    convert_to_array,
    dequantize,
    pack_records,
)
from relievo.errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    import open3d
    import trimesh

Offset: TypeAlias = tuple[float, float, float]
Placement: TypeAlias = tuple[list[float], str]

POINT_DTYPE = np.dtype(
    [
        ("position", np.float32, 3),
        ("normal", np.float32, 3),
        ("color", np.uint8, 3),
        ("confidence", np.uint8),
        ("stddev", np.float32),
        ("view_count", np.uint8),
    ],
    align=True,
)


def _unpack_placement(placement: Placement) -> tuple[Offset, str | None]:
    (x, y, z), crs = placement
    return (x, y, z), crs or None


def _pack_placement(prefix: str, offset: Offset, crs: str | None) -> Placement:
    if crs is not None and not check_type(f"{prefix}crs", crs, str).isprintable():
        raise ArgumentError(f"{prefix}crs must not contain control characters")
    return check_reals(f"{prefix}offset", offset, (3,)).astype(float).tolist(), crs or ""


@dataclass(frozen=True, eq=False)
class PointCloud:
    """A dense cloud. `points` is a structured array, and the array properties are its fields.

    Indexing it with a mask or a slice returns the cloud of those points.
    """

    points: NDArray[np.void]
    offset: Offset = (0, 0, 0)
    crs: str | None = None

    @classmethod
    def _unpack(cls, records: NDArray[np.uint8], placement: Placement) -> Self:
        return cls(records.view(POINT_DTYPE)[:, 0], *_unpack_placement(placement))

    @property
    def positions(self) -> NDArray[np.float32]:
        """(N, 3), relative to `offset`."""
        return self._get_field("position")

    @property
    def normals(self) -> NDArray[np.float32]:
        """(N, 3) unit vectors."""
        return self._get_field("normal")

    @property
    def colors(self) -> NDArray[np.uint8]:
        """(N, 3) RGB."""
        return self._get_field("color")

    @property
    def confidence(self) -> NDArray[np.float32]:
        """A copy of the (N,) confidences, from 0 to 1."""
        return dequantize(self._get_field("confidence"))

    @property
    def stddev(self) -> NDArray[np.float32]:
        """(N,) standard deviations along the normal; `deviation` in a PLY file."""
        return self._get_field("stddev")

    @property
    def view_counts(self) -> NDArray[np.uint8]:
        """(N,) numbers of consistent views."""
        return self._get_field("view_count")

    def _get_field(self, name: str) -> NDArray[Any]:
        return self.points[name]

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, selection: slice | NDArray[Any]) -> Self:
        return type(self)(np.atleast_1d(self.points[selection]), self.offset, self.crs)

    def write(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes a PLY file in the format of cloud.ply."""
        points = convert_to_array("points", self.points)
        if points.dtype != POINT_DTYPE:
            raise ArgumentTypeError(f"points must have the dtype {POINT_DTYPE}, not {points.dtype}")
        check_shape("points", points, ("N",))
        check_reals("points", self.positions, ("N", 3))
        with open_call() as call:
            _core.write_cloud(
                call,
                check_new_path("path", path, overwrite),
                _pack_placement("", self.offset, self.crs),
                pack_records(points[:, np.newaxis], POINT_DTYPE),
            )

    def to_open3d(self) -> "open3d.geometry.PointCloud":
        """Converts the positions, normals and colors."""
        import open3d

        to_vector = open3d.utility.Vector3dVector
        cloud = open3d.geometry.PointCloud(to_vector(self.positions.astype(np.float64)))
        cloud.normals = to_vector(self.normals.astype(np.float64))
        cloud.colors = to_vector(self.colors / 255)
        return cloud

    def to_trimesh(self) -> "trimesh.PointCloud":
        """Converts the positions and colors."""
        import trimesh

        return trimesh.PointCloud(self.positions, colors=self.colors)


@dataclass(frozen=True, eq=False)
class Mesh:
    """A triangle mesh.

    `vertices` is (V, 3). `faces` is (F, 3), counterclockwise from outside. `colors` is (V, 3)
    uint8. `is_interpolated` is (V,), and marks the vertices that fill holes.
    """

    vertices: NDArray[Any]
    faces: NDArray[Any]
    colors: NDArray[np.uint8] | None = None
    is_interpolated: NDArray[np.bool_] | None = None
    offset: Offset = (0, 0, 0)
    crs: str | None = None

    @classmethod
    def _unpack(cls, records: tuple[NDArray[np.uint8], ...], placement: Placement) -> Self:
        vertices, faces, colors, flags = records
        return cls(
            vertices.view(np.float32),
            faces.view(np.uint32),
            colors,
            flags[:, 0].view(np.bool_) if flags.size else None,
            *_unpack_placement(placement),
        )

    def _pack_geometry(self, prefix: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Placement]:
        vertices = check_reals(f"{prefix}vertices", self.vertices, ("V", 3))
        faces = check_indices(f"{prefix}faces", self.faces, ("F", 3), len(vertices))
        if np.any(faces == np.roll(faces, 1, axis=1)):
            raise ArgumentError(f"{prefix}faces must not repeat a vertex within a face")
        return (
            pack_records(vertices, np.float32),
            pack_records(faces, np.uint32),
            _pack_placement(prefix, self.offset, self.crs),
        )

    def write(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes a PLY file in the format of mesh.ply."""
        vertices, faces, placement = self._pack_geometry("")
        count = len(vertices)
        colors = np.full((count, 3), 128, np.uint8) if self.colors is None else self.colors
        flags = np.zeros(count, np.bool_) if self.is_interpolated is None else self.is_interpolated
        flags = convert_to_array("is_interpolated", flags)
        check_shape("is_interpolated", flags, (count,))
        with open_call() as call:
            _core.write_mesh(
                call,
                check_new_path("path", path, overwrite),
                placement,
                vertices,
                faces,
                pack_records(check_bytes("colors", colors, (count, 3)), np.uint8),
                pack_records(flags[:, np.newaxis], np.bool_),
            )

    def to_open3d(self) -> "open3d.geometry.TriangleMesh":
        """Converts the vertices, faces and colors."""
        import open3d

        mesh = open3d.geometry.TriangleMesh(
            open3d.utility.Vector3dVector(np.array(self.vertices, np.float64)),
            open3d.utility.Vector3iVector(np.array(self.faces, np.int32)),
        )
        if self.colors is not None:
            mesh.vertex_colors = open3d.utility.Vector3dVector(self.colors / 255)
        return mesh

    def to_trimesh(self) -> "trimesh.Trimesh":
        """Converts the vertices, faces and colors."""
        import trimesh

        return trimesh.Trimesh(self.vertices, self.faces, vertex_colors=self.colors, process=False)


@dataclass(frozen=True, eq=False)
class TexturedPart:
    """The faces that use one texture atlas. `uvs` is (V, 2), with the origin at the top left."""

    vertices: NDArray[np.float32]
    faces: NDArray[np.uint32]
    uvs: NDArray[np.float32]
    texture_jpeg: bytes

    def to_trimesh(self) -> "trimesh.Trimesh":
        """Converts the part. Decoding its texture needs Pillow."""
        import PIL.Image
        import trimesh

        visual = trimesh.visual.TextureVisuals(
            self.uvs * (1, -1) + (0, 1), image=PIL.Image.open(io.BytesIO(self.texture_jpeg))
        )
        return trimesh.Trimesh(self.vertices, self.faces, visual=visual, process=False)


class TexturedMesh:
    """The immutable result of `texture_mesh`."""

    def __init__(self, model: _core.TexturedModel) -> None:
        self._model = check_type("model", model, _core.TexturedModel)
        self.offset, self.crs = _unpack_placement(model.placement)

    @functools.cached_property
    def parts(self) -> tuple[TexturedPart, ...]:
        """One part per texture atlas."""
        return tuple(
            TexturedPart(
                vertices.view(np.float32), faces.view(np.uint32), uvs.view(np.float32), jpeg
            )
            for vertices, faces, uvs, jpeg in self._model.list_submeshes()
        )

    def write(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes a binary glTF file in the format of model.glb."""
        with open_call() as call:
            _core.write_glb(call, check_new_path("path", path, overwrite), self._model)

    def to_trimesh(self) -> "trimesh.Scene":
        """Returns a scene with one mesh per part."""
        import trimesh

        return trimesh.Scene([part.to_trimesh() for part in self.parts])


def read_cloud(path: PathLike) -> PointCloud:
    """Reads the vertices of a binary PLY file. Missing properties are 0."""
    with open_call() as call:
        return PointCloud._unpack(*_core.read_cloud(call, check_path("path", path)))


def read_mesh(path: PathLike) -> Mesh:
    """Reads the vertices, colors and triangles of a binary PLY file."""
    with open_call() as call:
        return Mesh._unpack(*_core.read_mesh(call, check_path("path", path)))
