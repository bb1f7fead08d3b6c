"""Procedural scenes with exact ground truth."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    MAX_SEED,
    check_flag,
    check_image_size,
    check_integer,
    check_number,
    check_type,
    unpack_colors,
)
from relievo.cameras import MAX_SIDE_PX, Camera, pack_pose
from relievo.models import Model
from relievo.options import ResourceOptions


@dataclass(frozen=True, eq=False)
class Rendering:
    """(height, width, 3) RGB `pixels`, and the true (height, width) `depth`.

    The depth is z for a perspective camera, the distance for any other, and 0 for the sky.
    """

    pixels: NDArray[np.uint8]
    depth: NDArray[np.float32]


class Scene:
    """A ray-traced courtyard, about 8 m wide and with z up, that `seed` determines.

    The fractions are those of the surfaces without texture, and of the objects that reflect.
    `indoors` adds walls and a ceiling, and `sky` replaces the walls by clouds. `town_size`, in
    meters, selects a town instead. `motion_blur` and `defocus_blur` are in pixels.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        object_count: int = 22,
        textureless_fraction: float = 0.15,
        reflective_fraction: float = 0,
        indoors: bool = False,
        town_size: float | None = None,
        tree_count: int = 0,
        railing_count: int = 0,
        sky: bool = False,
        motion_blur: float = 0,
        defocus_blur: float = 0,
    ) -> None:
        self._parameters = (
            check_integer("seed", seed, 0, MAX_SEED),
            check_integer("object_count", object_count, 0, 10_000),
            check_number("textureless_fraction", textureless_fraction, 0, 1),
            check_number("reflective_fraction", reflective_fraction, 0, 1),
            check_flag("indoors", indoors),
            0 if town_size is None else check_number("town_size", town_size, 20, 1000),
            check_integer("tree_count", tree_count, 0, 1000),
            check_integer("railing_count", railing_count, 0, 1000),
            check_flag("sky", sky),
            check_number("motion_blur", motion_blur, 0, 100),
            check_number("defocus_blur", defocus_blur, 0, 50),
        )
        self._create_scene()

    def _create_scene(self) -> None:
        with open_call() as call:
            self._scene = _core.create_scene(call, *self._parameters)

    # Pickling lets a data loader pass a scene to its worker processes.
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scene"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._create_scene()

    def render(
        self,
        camera: Camera,
        cam_from_world: ArrayLike,
        *,
        gain: float = 1,
        noise_stddev: float = 1,
        seed: int = 0,
        **options: Unpack[ResourceOptions],
    ) -> Rendering:
        """Renders with any camera model. `seed` determines the noise, which is in gray levels."""
        with open_call(options) as call:
            colors, depth = _core.render_scene(
                call,
                self._scene,
                check_type("camera", camera, Camera)._convert(),
                pack_pose("cam_from_world", cam_from_world),
                check_number("gain", gain, 0, 1000),
                check_number("noise_stddev", noise_stddev, 0, 255),
                check_integer("seed", seed, 0, MAX_SEED),
            )
        return Rendering(unpack_colors(colors), depth.view(np.float32)[..., 0])


def generate_trajectory(
    image_count: int = 7,
    width: int = 800,
    height: int = 600,
    *,
    radial_distortion: float = 0,
    step_degrees: float = 8,
    seed: int = 0,
) -> Model:
    """Returns cameras on an arc in front of a `Scene`'s courtyard, `step_degrees` apart."""
    width = check_integer("width", width, 1, MAX_SIDE_PX)
    height = check_integer("height", height, 1, MAX_SIDE_PX)
    check_image_size("width x height", width, height)
    return Model(
        _core.generate_trajectory(
            check_integer("seed", seed, 0, MAX_SEED),
            check_integer("image_count", image_count, 1, 10_000),
            width,
            height,
            check_number("radial_distortion", radial_distortion, -0.3, 0.3),
            check_number("step_degrees", step_degrees, -360, 360),
        )
    )
