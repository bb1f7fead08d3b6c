"""Writes true cameras as a COLMAP text model."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from shared_tools import View

from perturbation.camera import Camera


def write_truth(
    set_directory: Path, image_names: list[str], cameras: list[Camera], views: list[View]
) -> None:
    """Writes `set_directory`/truth. Images with equal cameras share a camera ID."""
    camera_ids = {camera: index for index, camera in enumerate(dict.fromkeys(cameras), 1)}
    camera_lines = [f"{index} {camera.format_colmap()}\n" for camera, index in camera_ids.items()]
    image_lines = []
    for index, (name, camera, view) in enumerate(zip(image_names, cameras, views, strict=True), 1):
        pose = [*np.roll(Rotation.from_matrix(view.R).as_quat(), 1), *view.t]
        image_lines.append(f"{index} {' '.join(map(str, pose))} {camera_ids[camera]} {name}\n\n")
    (set_directory / "truth").mkdir()
    for table, lines in [("cameras", camera_lines), ("images", image_lines), ("points3D", [])]:
        (set_directory / "truth" / f"{table}.txt").write_text("".join(lines))
