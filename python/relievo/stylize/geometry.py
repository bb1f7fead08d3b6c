"""The depth maps and the mesh of a reconstruction."""

from dataclasses import dataclass
from pathlib import Path

import relievo
from relievo.options import ViewOptions
from relievo.progress import logger
from relievo.results import find_mesh_path
from relievo.stylize.options import QUALITIES, StyleOptions


@dataclass(frozen=True)
class Geometry:
    """`view_options` reproduce `views` from other images of the same sizes."""

    views: relievo.Views
    depth_maps: list[relievo.DepthMap]
    view_options: ViewOptions


def compute_geometry(
    images: list[relievo.Image], model: relievo.Model, options: StyleOptions, progress: bool
) -> Geometry:
    """Matches the views again, since a reconstruction keeps its depth maps only in its cache.

    The quality is raised until the views have `options.size` pixels, if the images do.
    """
    threads = options.threads or None
    min_size = min(options.size, max(max(image.width, image.height) for image in images))
    for quality in QUALITIES[QUALITIES.index(options.quality) :]:
        view_options = ViewOptions(quality=quality, threads=threads, device=options.device)
        views = relievo.undistort(images, model, progress=progress, **view_options)
        if max(max(view.camera.width, view.camera.height) for view in views) >= min_size:
            break
    logger.info("estimating %d depth maps at %s quality", len(views), quality)
    depth_maps = relievo.estimate_depth_maps(
        views, progress=progress, threads=threads, device=options.device
    )
    depth_maps = relievo.filter_depth_maps(views, depth_maps, progress=progress, threads=threads)
    return Geometry(views, depth_maps, view_options)


def load_mesh(directory: Path, geometry: Geometry, progress: bool) -> relievo.Mesh:
    """Reads mesh.ply if it is in the frame of the poses, and otherwise builds a mesh."""
    path = find_mesh_path(directory)
    mesh = relievo.read_mesh(path) if path.exists() else None
    if mesh is not None and mesh.crs is None:
        return mesh
    cause = "does not exist" if mesh is None else "is in map coordinates"
    logger.info("%s %s; building a mesh in the frame of sparse/0", path, cause)
    return relievo.build_mesh(
        geometry.views,
        geometry.depth_maps,
        roi="auto" if mesh is None else "none",
        progress=progress,
        threads=geometry.view_options["threads"],
    )
