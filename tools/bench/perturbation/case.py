"""The description of a case, from which its images are computed."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from shared_tools import Array, View, score

from perturbation.base_sets import BaseSet
from perturbation.camera import Camera


@dataclass
class CaseImage:
    view_index: int  # In the base set.
    camera: Camera
    # The focal length that EXIF states, in image widths; None omits all tags.
    tagged_focal_length: float | None
    digital_zoom_ratio: float | None = None
    roll_rad: float = 0  # Relative to the base view.
    defocus_sigma_px: float = 0
    motion_blur_px: tuple[float, float] = (0, 0)
    linear_gains: Array = (1.0, 1.0, 1.0)  # Blue, green, red.
    noise_stddev: float = 0  # In gray levels.


class Poster(NamedTuple):
    """A one-sided square that is drawn in front of the scene. All posters have one texture."""

    center: Array
    axes: Array  # Rows: right, down and the normal away from the viewer; each is one side long.

    def intersect_rays(self, origin: Array, directions: Array) -> Array:
        """Returns the coordinates at which rays hit the front of the poster's plane, or NaN. The
        poster covers [0, 1] in both."""
        poster_from_world = np.linalg.inv(self.axes)
        origin = (origin - self.center) @ poster_from_world
        directions = directions @ poster_from_world
        is_hit = (origin[2] < 0) & (directions[..., 2:] > 0)
        distances = -origin[2] / np.where(is_hit, directions[..., 2:], np.nan)
        return 0.5 + origin[:2] + distances * directions[..., :2]


@dataclass
class Case:
    seed: int
    base: BaseSet
    images: list[CaseImage]
    descriptions: list[str] = field(default_factory=list)  # One for each perturbation.
    posters: list[Poster] = field(default_factory=list)
    predicted_error_percent: float = 0  # See solvability.predict_position_error.

    def get_view(self, image: CaseImage) -> View:
        view = self.base.views[image.view_index]
        roll = Rotation.from_rotvec((0, 0, image.roll_rad)).as_matrix()
        return score.View(roll @ view.R, roll @ view.t)
