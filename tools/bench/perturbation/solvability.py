"""Decides from the base set's tracks, without any reconstruction, whether a case is solvable."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_matrix
from shared_tools import Array

from perturbation.camera import Camera
from perturbation.case import Case
from perturbation.tracks import Observations

MIN_POINT_COUNT = 30  # To register an image.
KEYPOINT_STDDEV_PX = 0.3
STEP_SIZE = 1e-6


def select_visible_observations(case: Case) -> Observations:
    """Returns the observations that the case's images show, of the tracks that have at least two.
    The view indices refer to `case.images`, and the track IDs are consecutive."""
    base, parts = case.base.observations, []
    for index, image in enumerate(case.images):
        view, camera = case.get_view(image), image.camera
        part = base.select_rows(base.view_indices == image.view_index)
        part = part.select_rows(
            camera.contains_pixels(camera.project_points(part.points @ view.R.T + view.t))
        )
        for poster in case.posters:
            coordinates = poster.intersect_rays(view.centre, part.points - view.centre)
            part = part.select_rows(~(np.abs(coordinates - 0.5) < 0.5).all(1))
        parts.append(part._replace(view_indices=np.full(len(part.points), index)))
    visible = Observations(*map(np.concatenate, zip(*parts, strict=True)))
    visible = visible.select_rows(np.bincount(visible.track_ids)[visible.track_ids] > 1)
    return visible._replace(track_ids=np.unique(visible.track_ids, return_inverse=True)[1])


def is_connected(observations: Observations, image_count: int) -> bool:
    """Simulates incremental registration from the pair with the most common points."""
    visibility = np.zeros((image_count, observations.track_ids.max(initial=0) + 1), np.float32)
    visibility[observations.view_indices, observations.track_ids] = 1
    common_counts = np.triu(visibility @ visibility.T, 1)
    registered = np.array(np.unravel_index(common_counts.argmax(), common_counts.shape))
    for _ in range(image_count):
        is_triangulated = visibility[registered].sum(0) > 1
        registered = np.flatnonzero(visibility @ is_triangulated >= MIN_POINT_COUNT)
    return len(registered) == image_count


def list_free_intrinsics(camera: Camera) -> list[tuple[Hashable, Camera]]:
    """Returns, for each unknown intrinsic parameter, a key and the camera after a small step.
    Images with equal keys share the parameter. A central principal point is known."""
    parameters: list[tuple[Hashable, Camera]] = [
        (("focal", camera.fx), camera.crop_raster(1 + STEP_SIZE)),
        ("k1", replace(camera, k1=camera.k1 + STEP_SIZE)),
    ]
    if not np.allclose((camera.cx, camera.cy), (camera.width / 2, camera.height / 2)):
        step_px = STEP_SIZE * camera.fx
        parameters.append((("cx", camera.cx), replace(camera, cx=camera.cx + step_px)))
        parameters.append((("cy", camera.cy), replace(camera, cy=camera.cy + step_px)))
    return parameters


def compute_camera_information(case: Case, observations: Observations, spread: float) -> Array:
    """Returns the Fisher information of bundle adjustment with the points marginalized. The first
    parameters are the camera centers, in units of `spread`."""
    column_ids: dict[Hashable, int] = {
        ("center", index, axis): 3 * index + axis
        for index in range(len(case.images))
        for axis in range(3)
    }
    point_jacobians = np.zeros((len(observations.points), 2, 3))
    entries = []
    for index, image in enumerate(case.images):
        rows = np.flatnonzero(observations.view_indices == index)
        view, camera = case.get_view(image), image.camera
        points = (observations.points[rows] - view.centre) @ view.R.T / spread
        stepped_pixels = {
            key: stepped.project_points(points) for key, stepped in list_free_intrinsics(camera)
        }
        for axis, step in enumerate(STEP_SIZE * np.eye(3)):
            stepped_pixels["center", index, axis] = camera.project_points(points - view.R @ step)
            stepped_pixels["rotation", index, axis] = camera.project_points(
                points + np.cross(step, points)
            )
        pixels = camera.project_points(points)
        blur_px = np.hypot(image.defocus_sigma_px, np.hypot(*image.motion_blur_px) / np.sqrt(12))
        stddev_px = KEYPOINT_STDDEV_PX * np.hypot(1, blur_px)
        derivatives = {
            key: (stepped - pixels) / (STEP_SIZE * stddev_px)
            for key, stepped in stepped_pixels.items()
        }
        point_jacobians[rows] = -np.stack([derivatives["center", index, i] for i in range(3)], 2)
        residual_rows = (2 * rows[:, None] + np.arange(2)).ravel()
        for key, values in derivatives.items():
            column_id = column_ids.setdefault(key, len(column_ids))
            entries.append((values.ravel(), residual_rows, np.full(values.size, column_id)))
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    camera_jacobian = coo_matrix((values, (rows, columns))).tocsr()

    # With orthonormal point columns, the Schur complement needs no inverse.
    track_ids = observations.track_ids
    hessians = np.tile(1e-6 * np.eye(3), (track_ids.max() + 1, 1, 1))
    np.add.at(hessians, track_ids, point_jacobians.transpose(0, 2, 1) @ point_jacobians)
    whitening = np.linalg.inv(np.linalg.cholesky(hessians)).transpose(0, 2, 1)
    values = point_jacobians @ whitening[track_ids]
    observation_rows, components, axes = np.indices(values.shape).reshape(3, -1)
    point_basis = coo_matrix(
        (
            values.ravel(),
            (3 * track_ids[observation_rows] + axes, 2 * observation_rows + components),
        )
    )
    coupling = point_basis.tocsr() @ camera_jacobian
    return (camera_jacobian.T @ camera_jacobian - coupling.T @ coupling).toarray()


def predict_position_error(case: Case) -> float:
    """Returns the Cramer-Rao bound of the RMS position error as a percentage of the spread, for an
    estimator that knows which images share intrinsics. It is infinite for a disconnected case."""
    observations = select_visible_observations(case)
    if not is_connected(observations, len(case.images)):
        return float("inf")
    centers = np.array([case.get_view(image).centre for image in case.images])
    centers -= centers.mean(0)
    spread = np.sqrt((centers**2).sum(1).mean())
    information = compute_camera_information(case, observations, spread)

    # The position error is measured after a similarity fit, which fixes the gauge.
    similarity_motions = [centers.ravel()]
    for axis in np.eye(3):
        similarity_motions += [np.tile(axis, len(centers)), np.cross(axis, centers).ravel()]
    gauge_basis = np.linalg.qr(np.transpose(similarity_motions))[0]
    gauge_projector, size = gauge_basis @ gauge_basis.T, centers.size
    information[:size, :size] += information.diagonal().max() * gauge_projector
    # A weak prior bounds the parameters that a critical motion leaves free.
    covariance = np.linalg.inv(information + np.eye(len(information)))[:size, :size]
    variance = np.trace(covariance - gauge_projector @ covariance) / len(centers)
    return float(100 * np.sqrt(variance))
