"""Camera poses, point clouds, textured meshes and maps from images.

`reconstruct` runs a whole job on files. The other functions run its stages on NumPy arrays.
"""

from relievo import _core
from relievo.alignment import Alignment, align_images
from relievo.cameras import Camera, look_at
from relievo.depth import DepthMap, estimate_depth, estimate_depth_maps, filter_depth_maps
from relievo.errors import (
    ArgumentError,
    ArgumentTypeError,
    CancelledError,
    ProcessingError,
    RelievoError,
)
from relievo.fusion import build_mesh, fuse_points, texture_mesh
from relievo.images import Image, read_image, read_images
from relievo.jobs import bands, check, demo, export, measure, reconstruct
from relievo.models import Model, RegisteredImage, read_model
from relievo.progress import ProgressEvent
from relievo.results import BandStacks, CheckResult, Finding, Reconstruction, Verdict
from relievo.scenes import Rendering, Scene, generate_trajectory
from relievo.sparse import (
    Features,
    estimate_cameras,
    extract_all_features,
    extract_features,
    match_features,
    match_images,
)
from relievo.stereo import Disparities, compute_disparity
from relievo.surfaces import Mesh, PointCloud, TexturedMesh, TexturedPart, read_cloud, read_mesh
from relievo.views import View, Views, undistort

__version__: str = _core.VERSION

__all__ = [
    "Alignment",
    "ArgumentError",
    "ArgumentTypeError",
    "BandStacks",
    "Camera",
    "CancelledError",
    "CheckResult",
    "DepthMap",
    "Disparities",
    "Features",
    "Finding",
    "Image",
    "Mesh",
    "Model",
    "PointCloud",
    "ProcessingError",
    "ProgressEvent",
    "Reconstruction",
    "RegisteredImage",
    "RelievoError",
    "Rendering",
    "Scene",
    "TexturedMesh",
    "TexturedPart",
    "Verdict",
    "View",
    "Views",
    "align_images",
    "bands",
    "build_mesh",
    "check",
    "compute_disparity",
    "demo",
    "estimate_cameras",
    "estimate_depth",
    "estimate_depth_maps",
    "export",
    "extract_all_features",
    "extract_features",
    "filter_depth_maps",
    "fuse_points",
    "generate_trajectory",
    "look_at",
    "match_features",
    "match_images",
    "measure",
    "read_cloud",
    "read_image",
    "read_images",
    "read_mesh",
    "read_model",
    "reconstruct",
    "texture_mesh",
    "undistort",
]
