"""The real and rendered sequences that cases derive from, and their disk cache."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from directories import create_if_missing
from measure import Command
from shared_tools import Array, View, fixtures, rendering, score

from perturbation import rectangle_scenes
from perturbation.camera import Camera, parse_colmap_camera
from perturbation.rectangle_scenes import Generator, RectangleScene
from perturbation.tracks import Observations, compute_tracks
from perturbation.truth import write_truth

REAL_WIDTH_PX = 1152
RENDERED_SIZE_PX = (960, 720)
FISHEYE_FIELD_OF_VIEW_DEG = 180


class BaseRequest(NamedTuple):
    scene_seed: int
    is_fisheye: bool
    lab: Path  # The relievo-lab executable.


@dataclass(frozen=True)
class BaseKind:
    name: str
    # Writes images/ and truth/ into a directory.
    write_set: Callable[[BaseRequest, Path], None]
    weight: float = 1  # Proportional to the probability that a case uses it.
    min_image_count: int = 8
    is_rendered: bool = True
    has_fisheye: bool = False
    is_closed_loop: bool = False


@dataclass(frozen=True)
class BaseSet:
    name: str
    kind: BaseKind
    camera: Camera
    views: list[View]
    image_paths: list[Path]
    observations: Observations


def write_images(directory: Path, camera: Camera, views: list[View], images: list[Array]) -> None:
    paths = fixtures.write_images(images, ".bmp", directory / "images")
    write_truth(directory, [path.name for path in paths], [camera] * len(views), views)


def write_real_set(name: str, strecha_name: str | None, _: BaseRequest, directory: Path) -> None:
    scene = fixtures.DATA / "scenes" / name
    image_directory = scene / "images"
    if strecha_name:
        datasets = fixtures.DATASETS or Path("$RELIEVO_DATASETS")
        image_directory = (
            datasets / "strecha/Benchmarking_Camera_Calibration_2008" / strecha_name / "images"
        )
    if not image_directory.is_dir():
        raise SystemExit(f"the base set {name} requires the directory {image_directory}")
    poses = dict(sorted(score.read_poses(scene / "truth").items()))
    images = [
        fixtures.resize_image(cv2.imread(str(image_directory / image_name)), REAL_WIDTH_PX)
        for image_name in poses
    ]
    camera = parse_colmap_camera(score.data_lines(scene / "truth/cameras.txt")[0])
    camera = camera.resize_raster(REAL_WIDTH_PX, len(images[0]))
    write_images(directory, camera, list(poses.values()), images)


def write_rectangle_set(
    sample_scene: Callable[[Generator], RectangleScene], request: BaseRequest, directory: Path
) -> None:
    rectangles, views, field_of_view_deg = sample_scene(np.random.default_rng(request.scene_seed))
    width, height = RENDERED_SIZE_PX
    focal_length_px = width / 2 / np.tan(np.radians(field_of_view_deg / 2))
    if request.is_fisheye:
        focal_length_px = width / np.radians(FISHEYE_FIELD_OF_VIEW_DEG)
    images = [
        rendering.render_view(
            rectangles, view, focal_length_px, RENDERED_SIZE_PX, request.is_fisheye
        )
        for view in views
    ]
    parameters = (focal_length_px, focal_length_px, width / 2, height / 2)
    camera = Camera(width, height, *parameters, is_fisheye=request.is_fisheye)
    write_images(directory, camera, views, images)


def write_lab_set(arguments: list[str], request: BaseRequest, directory: Path) -> None:
    """Odd scene seeds use the last of `arguments`, and even ones the first."""
    command: Command = [request.lab.absolute(), *arguments[-(request.scene_seed % 2)].split()]
    command += [directory, "--seed", str(request.scene_seed), "--width", str(RENDERED_SIZE_PX[0])]
    if request.is_fisheye:
        command += ["--lens", "fisheye", "--fov", str(FISHEYE_FIELD_OF_VIEW_DEG)]
    subprocess.run(command, check=True)
    shutil.rmtree(directory / "depth")


def define_real_kind(
    name: str, weight: float, strecha_name: str | None = None, min_image_count: int = 8
) -> BaseKind:
    write_set = partial(write_real_set, name, strecha_name)
    return BaseKind(name, write_set, weight, min_image_count, is_rendered=False)


ARC = f"render-scene --photos 18 --degrees-apart 7 --height {RENDERED_SIZE_PX[1]}"
WALK = "render-walk --frames 20 --degrees-apart 6"
# The `room` scene is absent, since its true poses are not much better than 1% of their spread. The
# castles need 12 images for the same reason.
BASE_KINDS = [
    define_real_kind("fountain", 1.5),
    define_real_kind("castle19", 0.75, "castle-P19", 12),
    define_real_kind("castle30", 1.25, "castle-P30", 12),
    define_real_kind("dtu9", 1.25),
    BaseKind("arc", partial(write_lab_set, [ARC, f"{ARC} --indoors"])),
    BaseKind("flight", partial(write_lab_set, ["render-survey --strips 3 --strip-length 8"])),
    BaseKind(
        "walk",
        partial(write_lab_set, [f"{WALK} --heading 45", f"{WALK} --heading 20 --indoors"]),
        has_fisheye=True,
    ),
    BaseKind("room", partial(write_rectangle_set, rectangle_scenes.sample_room), has_fisheye=True),
    BaseKind(
        "orbit",
        partial(write_rectangle_set, rectangle_scenes.sample_orbit),
        has_fisheye=True,
        is_closed_loop=True,
    ),
    # With fewer images, no two see opposite walls.
    BaseKind(
        "building",
        partial(write_rectangle_set, rectangle_scenes.sample_building),
        min_image_count=18,
        is_closed_loop=True,
    ),
]


def read_set(directory: Path) -> tuple[list[Path], Camera, list[View]]:
    poses = dict(sorted(score.read_poses(directory / "truth").items()))
    camera = parse_colmap_camera(score.data_lines(directory / "truth/cameras.txt")[0])
    return [directory / "images" / name for name in poses], camera, list(poses.values())


@dataclass(frozen=True)
class BaseSetCache:
    directory: Path
    lab: Path

    def load_set(self, kind: BaseKind, scene_seed: int, is_fisheye: bool) -> BaseSet:
        def write_entry(directory: Path) -> None:
            kind.write_set(BaseRequest(scene_seed, is_fisheye, self.lab), directory)
            np.savez(directory / "tracks.npz", **compute_tracks(*read_set(directory))._asdict())

        name = f"{kind.name}-{scene_seed}" if kind.is_rendered else kind.name
        entry_name = f"{name}-fisheye" if is_fisheye else name
        directory = create_if_missing(self.directory / entry_name, write_entry)
        image_paths, camera, views = read_set(directory)
        with np.load(directory / "tracks.npz") as arrays:
            return BaseSet(name, kind, camera, views, image_paths, Observations(**arrays))
