"""Surveys with targets, distractors, shadows, blur and overexposure."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from shared_tools import Array, View

from perturbation.rectangle_scenes import Generator
from perturbation.surveys.case import SurveyCase, sample_survey
from perturbation.surveys.control import SURVEY_STDDEVS_M, project_into_views
from perturbation.surveys.renderer import SurveyRenderer
from perturbation.surveys.target_patterns import DISTRACTOR_PATTERNS, TARGET_KINDS, Pattern
from perturbation.surveys.writing import write_survey

IMAGE_SIZE_PX = (960, 720)
LIST_FILE_NAME = "points.csv"
TRUTH_FILE_NAME = "targets.json"
SAMPLES_PER_PIXEL_SIDE = 5
GCP_COUNT, CHECKPOINT_COUNT, UNSURVEYED_COUNT = 6, 2, 3
SHADOW_PROBABILITY = 0.2
# A distant or oblique target is invisible below this fraction of its kind's smallest width.
MIN_VISIBLE_WIDTH_FRACTION = 0.8


@dataclass(frozen=True)
class Panel:
    """A flat square on the ground."""

    center: Array
    half_axes: Array  # Two rows.
    pattern: Pattern
    black: float
    white: float  # Above 255 if it is overexposed.
    shadow_edge: Array  # The shadow is where this times (u, v, 1) is positive.

    def list_corners(self, scale: float = 1) -> Array:
        return self.center + scale * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ self.half_axes


class TargetRenderer(SurveyRenderer):
    def __init__(self, case: SurveyCase, panels: list[Panel], blur_px: float) -> None:
        super().__init__(case)
        self.panels, self.blur_px = panels, blur_px

    def draw_panel(self, panel: Panel, view: View, gray_levels: Array) -> None:
        corners = panel.list_corners(2) @ view.R.T + view.t
        if (corners[:, 2] < 0.6 * np.linalg.norm(corners, axis=1)).any():
            return
        pixels, size = self.camera.project_points(corners), (self.camera.width, self.camera.height)
        left, top = np.clip(pixels.min(0) - 2, 0, size).astype(int)
        right, bottom = np.clip(pixels.max(0) + 2, 0, size).astype(int)
        if left >= right or top >= bottom:
            return
        count = SAMPLES_PER_PIXEL_SIDE
        # The panel's coordinates are interpolated between the pixel centers.
        grid = np.meshgrid(np.arange(left, right) + 0.5, np.arange(top, bottom) + 0.5)
        directions = self.camera.compute_bearings(np.stack(grid, -1)) @ view.R
        inverse = np.linalg.inv([*panel.half_axes, np.cross(*panel.half_axes)])
        origin, directions = (view.centre - panel.center) @ inverse, directions @ inverse
        uv = origin[:2] - origin[2] / directions[..., 2:] * directions[..., :2]
        u, v = cv2.split(cv2.resize(uv.astype(np.float32), None, fx=count, fy=count))
        colors = panel.black + (panel.white - panel.black) * panel.pattern(u, v)
        window = gray_levels[top:bottom, left:right]
        ground = window.repeat(count, 0).repeat(count, 1)
        is_inside = np.maximum(np.abs(u), np.abs(v)) < 1
        if np.isnan(colors).any():
            # Paint is applied where the ground contrasts with it.
            weights = 0.5 * np.clip(3 - 1.5 * np.hypot(u, v), 0, 1)
            is_paint_white = panel.pattern(np.zeros(1), np.zeros(1))[0] == 1
            ground += weights * ((60 if is_paint_white else 180) - ground)
        colors = np.where(is_inside & np.isfinite(colors), colors, ground)
        is_shaded = panel.shadow_edge[0] * u + panel.shadow_edge[1] * v + panel.shadow_edge[2] > 0
        colors = np.where(is_shaded & (np.hypot(u, v) < 1.5), 0.5 * colors, colors)
        window[:] = cv2.resize(colors, window.shape[::-1], interpolation=cv2.INTER_AREA)

    def render_ground(self, view: View, grid_directions: Array) -> tuple[Array, Array]:
        gray_levels, distances = super().render_ground(view, grid_directions)
        for panel in self.panels:
            self.draw_panel(panel, view, gray_levels)
        return cv2.GaussianBlur(gray_levels, (0, 0), self.blur_px), distances


def sample_panel(
    generator: Generator, case: SurveyCase, center: Array, width_m: float, pattern: Pattern
) -> Panel:
    yaw_rad, shadow_rad = generator.uniform(0, 2 * np.pi, 2)
    offsets = width_m / 2 * np.array([np.cos(yaw_rad), np.sin(yaw_rad)])
    offsets = np.array([offsets, (-offsets[1], offsets[0])])
    heights = [case.terrain.compute_heights(center[:2] + sign * offsets) for sign in (1, -1)]
    shadow_edge = (np.cos(shadow_rad), np.sin(shadow_rad), generator.uniform(-0.6, 0.6))
    return Panel(
        center,
        np.column_stack([offsets, (heights[0] - heights[1]) / 2]),
        pattern,
        black=generator.uniform(10, 55),
        white=generator.uniform(200, 340),
        shadow_edge=np.array(
            shadow_edge if generator.random() < SHADOW_PROBABILITY else (0, 0, -1)
        ),
    )


def sample_positions(generator: Generator, case: SurveyCase, count: int) -> Array:
    """Returns distant points on the ground, each visible in at least 3 images."""
    flight = case.flight
    xy = generator.choice(flight.centers[:, :2], 400)
    xy += flight.plan.height_m * generator.uniform(-0.4, 0.4, xy.shape)
    points = np.column_stack([xy, case.terrain.compute_heights(xy)])
    pixels = project_into_views(points, flight, case.buildings)
    points = points[np.isfinite(pixels[..., 0]).sum(1) >= 3]
    indices = [0]
    while len(indices) < count:
        indices.append(np.linalg.norm(points[:, None] - points[indices], axis=2).min(1).argmax())
    return generator.permutation(points[indices])


def compute_visibility(panel: Panel, case: SurveyCase, min_width_px: float) -> Array:
    """Returns, for each image, whether it shows all of `panel` with at least this width."""
    corners = project_into_views(panel.list_corners(), case.flight, case.buildings)
    sides = np.stack([corners[1] - corners[0], corners[3] - corners[0]], 1)
    widths_px = np.linalg.svd(np.nan_to_num(sides), compute_uv=False)[:, 1]
    return np.isfinite(corners).all((0, 2)) & (widths_px >= min_width_px)


def write_target_survey(seed: int, directory: Path) -> None:
    """Writes a survey, its points without marks, and the true pixels of their targets."""
    case = sample_survey(seed)
    plan = case.flight.plan
    plan = replace(plan, camera=plan.camera.resize_raster(*IMAGE_SIZE_PX))
    case = replace(case, flight=case.flight._replace(plan=plan), control=None)
    generator = np.random.default_rng([seed, 1])
    kind = [*TARGET_KINDS][seed % len(TARGET_KINDS)]
    sample_pattern, min_width_px = TARGET_KINDS[kind]
    width_px = min_width_px * np.exp(generator.uniform(0, np.log(70 / min_width_px)))
    blur_px = generator.uniform(0.1, 0.8)
    pixel_size_m = (
        np.median(
            case.flight.centers[:, 2] - case.terrain.compute_heights(case.flight.centers[:, :2])
        )
        / plan.camera.fx
    )

    point_count = GCP_COUNT + CHECKPOINT_COUNT
    target_count = point_count + UNSURVEYED_COUNT
    centers = sample_positions(generator, case, target_count + len(DISTRACTOR_PATTERNS))
    targets = [
        sample_panel(generator, case, center, width_px * pixel_size_m, sample_pattern(generator))
        for center in centers[:target_count]
    ]
    distractors = [
        sample_panel(generator, case, center, 120 * pixel_size_m, pattern)
        for center, pattern in zip(centers[target_count:], DISTRACTOR_PATTERNS, strict=True)
    ]
    renderer = TargetRenderer(case, distractors + targets, blur_px)
    write_survey(case, directory, map(renderer.render_view, case.flight.views))

    labels = [f"{'GCP' if i < GCP_COUNT else 'CHK-'}{i + 1}" for i in range(point_count)]
    crs = case.site.format_utm_crs()
    points = case.site.convert_points(
        generator.normal(centers[:point_count], SURVEY_STDDEVS_M), crs
    )
    rows = [
        f"{label},{x:.3f},{y:.3f},{z:.3f}" for label, (x, y, z) in zip(labels, points, strict=True)
    ]
    (directory / LIST_FILE_NAME).write_text(
        "\n".join([crs, "Label,Easting,Northing,Height", *rows, ""])
    )

    marks = {}
    for label, panel in zip(labels, targets, strict=False):
        is_visible = compute_visibility(panel, case, MIN_VISIBLE_WIDTH_FRACTION * min_width_px)
        marks[label] = {
            f"{index:04}.jpg": {
                "pixel": plan.camera.project_points(view.R @ panel.center + view.t).tolist(),
                "is_visible": bool(is_visible[index]),
            }
            for index, view in enumerate(case.flight.views)
        }
    description = f"{kind}, {width_px:.0f} px, blur {np.hypot(blur_px, 0.6):.1f} px"
    (directory / TRUTH_FILE_NAME).write_text(
        json.dumps({"description": description, "marks": marks})
    )
