"""Point clouds, meshes and textures from depth maps.

Each function filters `depth_maps` unless they are filtered, so call `filter_depth_maps` once if you
need more than one of them.
"""

from collections.abc import Sequence
from typing import Unpack

from relievo import _core
from relievo._call import open_call
from relievo._validation import check_flag, check_type
from relievo.depth import DepthMapLike, ensure_filtered
from relievo.errors import ArgumentError
from relievo.options import MeshOptions, ResourceOptions
from relievo.progress import Progress
from relievo.surfaces import Mesh, PointCloud, TexturedMesh
from relievo.views import Views


def fuse_points(
    views: Views,
    depth_maps: Sequence[DepthMapLike],
    *,
    progress: Progress = None,
    **options: Unpack[ResourceOptions],
) -> PointCloud:
    """Returns the cloud that takes each surface from the view that measures it best."""
    with open_call(options, progress=progress) as call:
        filtered_maps = ensure_filtered(call, views, depth_maps)
        records = _core.fuse_cloud(call, views._view_set, filtered_maps)
    return PointCloud._unpack(records, views._view_set.placement)


def build_mesh(
    views: Views,
    depth_maps: Sequence[DepthMapLike],
    *,
    progress: Progress = None,
    **options: Unpack[MeshOptions],
) -> Mesh:
    """Fuses `depth_maps` into a manifold mesh with vertex colors."""
    with open_call(options, MeshOptions, progress) as call:
        filtered_maps = ensure_filtered(call, views, depth_maps)
        records = _core.fuse_mesh(call, views._view_set, filtered_maps)
    return Mesh._unpack(records, views._view_set.placement)


def texture_mesh(
    views: Views,
    depth_maps: Sequence[DepthMapLike],
    mesh: Mesh,
    *,
    decimate: bool = True,
    progress: Progress = None,
    **options: Unpack[ResourceOptions],
) -> TexturedMesh:
    """Textures the manifold `mesh` from the original images of `views`.

    With `decimate`, it is first simplified to the noise of the depth maps.
    """
    vertices, faces, (offset, _) = check_type("mesh", mesh, Mesh)._pack_geometry("mesh.")
    if len(faces) == 0:
        raise ArgumentError("mesh.faces must not be empty")
    decimate = check_flag("decimate", decimate)
    with open_call(options, progress=progress) as call:
        maps = ensure_filtered(call, views, depth_maps)
        return TexturedMesh(
            _core.texture_mesh(call, views._view_set, maps, vertices, faces, offset, decimate)
        )
