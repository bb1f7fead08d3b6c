"""SIFT tracks of a base set, verified with its true cameras."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from shared_tools import Array, View

from perturbation.camera import Camera

DETECTION_WIDTH_PX = 768  # About the width of a case's images.
MAX_FEATURE_COUNT = 2500
NEIGHBOR_COUNT = 6
MAX_DISTANCE_RATIO = 0.8
MAX_REPROJECTION_ERROR_PX = 1.5
MIN_TRIANGULATION_ANGLE_RAD = np.radians(1)


class Observations(NamedTuple):
    """Arrays with one row for each observation of a point in a view."""

    view_indices: Array
    track_ids: Array
    points: Array  # In world coordinates.

    def select_rows(self, rows: Array) -> "Observations":
        return Observations(*(array[rows] for array in self))


def detect_features(image_path: Path, camera: Camera, view: View) -> tuple[Array, Array]:
    """Returns the bearings in world coordinates, and the RootSIFT descriptors."""
    size = (DETECTION_WIDTH_PX, round(camera.height * DETECTION_WIDTH_PX / camera.width))
    image = cv2.imread(str(image_path), cv2.IMREAD_GRAYSCALE)
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    detector = cv2.SIFT_create(MAX_FEATURE_COUNT, contrastThreshold=0.02)
    keypoints, descriptors = detector.detectAndCompute(image, None)
    # OpenCV's first pixel center is (0, 0), and its initial upsampling adds 0.25.
    pixels = cv2.KeyPoint_convert(keypoints).astype(float) + 0.25
    bearings = camera.resize_raster(*size).compute_bearings(pixels)
    return bearings @ view.R, np.sqrt(descriptors / descriptors.sum(1, keepdims=True))


def triangulate_tracks(track_ids: Array, centers: Array, bearings: Array) -> tuple[Array, Array]:
    """Returns, for each row, the midpoint of its track's rays and its angle from that point."""
    projectors = np.eye(3) - bearings[:, :, None] * bearings[:, None, :]
    matrices = np.tile(1e-12 * np.eye(3), (track_ids.max(initial=0) + 1, 1, 1))
    vectors = np.zeros((len(matrices), 3, 1))
    np.add.at(matrices, track_ids, projectors)
    np.add.at(vectors, track_ids, projectors @ centers[:, :, None])
    points = np.linalg.solve(matrices, vectors)[track_ids, :, 0]
    offsets = points - centers
    sines = np.linalg.norm(np.cross(offsets, bearings), axis=1)
    return points, np.arctan2(sines, (offsets * bearings).sum(1))


def match_descriptors(first: Array, second: Array) -> Array:
    """Returns the index pairs that pass the ratio test."""
    distances, indices = cv2.batchDistance(first, second, cv2.CV_32F, normType=cv2.NORM_L2, K=2)
    rows = np.flatnonzero(distances[:, 0] < MAX_DISTANCE_RATIO * distances[:, 1])
    return np.stack([rows, indices[rows, 0]], 1)


def compute_tracks(image_paths: list[Path], camera: Camera, views: list[View]) -> Observations:
    features = [
        detect_features(path, camera, view) for path, view in zip(image_paths, views, strict=True)
    ]
    feature_counts = [len(descriptors) for _, descriptors in features]
    first_rows = np.cumsum([0, *feature_counts])
    view_indices = np.repeat(np.arange(len(views)), feature_counts)
    bearings = np.concatenate([view_bearings for view_bearings, _ in features])
    centers = np.array([view.centre for view in views])
    max_error_rad = MAX_REPROJECTION_ERROR_PX * camera.width / DETECTION_WIDTH_PX / camera.fx

    neighbors = np.linalg.norm(centers[:, None] - centers, axis=2).argsort(1)
    pairs = {
        (min(i, j), max(i, j)) for i in range(len(views)) for j in neighbors[i, 1:][:NEIGHBOR_COUNT]
    }
    matches = np.concatenate(
        [
            match_descriptors(features[i][1], features[j][1]) + first_rows[[i, j]]
            for i, j in sorted(pairs)
        ]
    )
    rows = matches.ravel()
    _, errors_rad = triangulate_tracks(
        np.arange(len(rows)) // 2, centers[view_indices[rows]], bearings[rows]
    )
    has_parallax = bearings[matches].prod(1).sum(1) < np.cos(MIN_TRIANGULATION_ANGLE_RAD)
    matches = matches[has_parallax & (errors_rad.reshape(-1, 2).max(1) < max_error_rad)]

    graph = coo_matrix((np.ones(len(matches)), tuple(matches.T)), (len(bearings),) * 2)
    track_ids = connected_components(graph, directed=False)[1]
    # One row for each track and view.
    rows = np.unique(matches)
    rows = rows[np.unique(track_ids[rows] * len(views) + view_indices[rows], return_index=True)[1]]
    points, errors_rad = triangulate_tracks(
        track_ids[rows], centers[view_indices[rows]], bearings[rows]
    )
    observations = Observations(view_indices[rows], track_ids[rows], points)
    return observations.select_rows(errors_rad < max_error_rad)
