"""Radially symmetric cameras, in COLMAP's pixel convention."""

from dataclasses import dataclass, replace

import numpy as np
from shared_tools import Array

MAX_PERSPECTIVE_ANGLE_RAD = 1.4


@dataclass(frozen=True)
class Camera:
    """COLMAP's OPENCV_FISHEYE model if `is_fisheye`, or else OPENCV, with two coefficients."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    k1: float = 0
    k2: float = 0
    is_fisheye: bool = False

    def compute_radii(self, angles_rad: Array) -> Array:
        """Maps angles from the optical axis to distorted radii in normalized coordinates."""
        radii = angles_rad
        if not self.is_fisheye:
            radii = np.tan(np.minimum(angles_rad, MAX_PERSPECTIVE_ANGLE_RAD))
        return radii * (1 + radii**2 * (self.k1 + self.k2 * radii**2))

    def project_points(self, points: Array) -> Array:
        lateral = np.maximum(np.hypot(points[..., 0], points[..., 1]), 1e-12)
        scale = self.compute_radii(np.arctan2(lateral, points[..., 2])) / lateral
        return points[..., :2] * scale[..., None] * (self.fx, self.fy) + (self.cx, self.cy)

    def compute_bearings(self, pixels: Array) -> Array:
        normalized = (pixels - np.array((self.cx, self.cy))) / (self.fx, self.fy)
        radii = np.maximum(np.hypot(normalized[..., 0], normalized[..., 1]), 1e-12)
        table = np.linspace(0, np.pi if self.is_fisheye else MAX_PERSPECTIVE_ANGLE_RAD, 2048)
        # Far outside the image, a negative k1 makes the radius decrease again.
        table_radii = np.maximum.accumulate(self.compute_radii(table))
        angles = np.interp(radii, table_radii, table)[..., None]
        return np.concatenate([normalized * np.sin(angles) / radii[..., None], np.cos(angles)], -1)

    def contains_pixels(self, pixels: Array) -> Array:
        return ((pixels >= 0) & (pixels <= (self.width, self.height))).all(-1)

    def sample_border(self) -> Array:
        """Returns pixels on the four edges, including the corners."""
        fractions = np.linspace(0, 1, 9)
        grid = np.stack(np.meshgrid(fractions, fractions), -1)
        return grid[(grid % 1 == 0).any(-1)] * (self.width, self.height)

    def resize_raster(self, width: int, height: int) -> "Camera":
        scale_x, scale_y = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * scale_x,
            fy=self.fy * scale_y,
            cx=self.cx * scale_x,
            cy=self.cy * scale_y,
        )

    def crop_raster(self, zoom: float, offset: Array = (0.5, 0.5)) -> "Camera":
        """Keeps 1/`zoom` of each side, at the original raster size. `offset` is the fraction of the
        margin that precedes the crop in x and y."""
        return replace(
            self,
            fx=self.fx * zoom,
            fy=self.fy * zoom,
            cx=self.cx * zoom - offset[0] * self.width * (zoom - 1),
            cy=self.cy * zoom - offset[1] * self.height * (zoom - 1),
        )

    def format_colmap(self) -> str:
        model = "OPENCV_FISHEYE" if self.is_fisheye else "OPENCV"
        parameters = (self.fx, self.fy, self.cx, self.cy, self.k1, self.k2, 0, 0)
        return f"{model} {self.width} {self.height} {' '.join(map(str, parameters))}"


def parse_colmap_camera(row: list[str]) -> Camera:
    """Parses the fields of a line of cameras.txt. Supports the models of the base sets."""
    model, width, height, values = row[1], int(row[2]), int(row[3]), list(map(float, row[4:]))
    if model == "SIMPLE_RADIAL":
        values.insert(0, values[0])
    elif model not in ("PINHOLE", "OPENCV", "OPENCV_FISHEYE"):
        raise ValueError(f"camera {row[0]} has the unsupported model {model}")
    fx, fy, cx, cy, k1, k2 = [*values, 0, 0][:6]
    return Camera(width, height, fx, fy, cx, cy, k1, k2, model == "OPENCV_FISHEYE")
