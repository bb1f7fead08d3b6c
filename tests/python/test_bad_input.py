import contextlib
import re

import numpy as np
import pytest

import relievo

GRAY = np.zeros((60, 80), np.uint8)
CAMERA = relievo.Camera.pinhole(80, 60, 100)
POSE = np.eye(4)


def expect_argument_error(name):
    return pytest.raises(relievo.ArgumentError, match=re.escape(name))


@pytest.mark.parametrize(
    "name, value",
    [
        ("qualty", "draft"),
        ("quality", "best"),
        ("quality", 1),
        ("faces", 1.5),
        ("faces", 10**30),
        ("forest", "no"),
        ("focal_length", float("nan")),
        ("gps_accuracy", (1, 2, 3)),
        ("gps_accuracy", 1),
        ("roi", [0, 0, 0, 1, 1, np.inf]),
        ("export", ["ply", "gif"]),
        ("memory", "lots"),
        ("memory", -1),
        ("threads", 0),
        ("panel", {"nir": 7}),
        ("masks", 3),
        ("masks", "a\0b"),
        ("crs", "\ud800"),
        ("shard", "depth:9/8"),
        ("progress", "yes"),
    ],
)
def test_invalid_option_is_named_before_anything_is_written(name, value, tmp_path):
    with expect_argument_error(name):
        relievo.reconstruct(tmp_path, tmp_path / "output", **{name: value})
    assert not any(tmp_path.iterdir())


def test_export_of_skipped_result_is_refused(tmp_path):
    with expect_argument_error("export obj cannot be combined with skip mesh"):
        relievo.reconstruct(tmp_path, tmp_path / "output", skip="mesh", export="obj")


@pytest.mark.parametrize(
    "image",
    [
        None,
        "image.png",
        [[1, 2], [3]],
        GRAY[0],
        GRAY[:0],
        np.zeros((60, 80, 4), np.uint8),
        np.zeros((3, 60, 80), np.uint8),
        GRAY.astype(np.int64),
        GRAY.astype(complex),
        GRAY.astype(object),
        GRAY + np.nan,
        GRAY - np.inf,
        np.broadcast_to(np.uint8(0), (100_000, 100_000)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_invalid_image_is_named(image):
    with expect_argument_error("right"):
        relievo.compute_disparity(GRAY, image)
    with expect_argument_error("fixed"):
        relievo.align_images(image, GRAY)
    with expect_argument_error("image"):
        relievo.extract_features(image)
    with expect_argument_error("images[1]"):
        relievo.extract_all_features([GRAY, image])


@pytest.mark.parametrize(
    "name, call",
    [
        ("right", lambda: relievo.compute_disparity(GRAY, GRAY[1:])),
        ("max_disparity", lambda: relievo.compute_disparity(GRAY, GRAY, max_disparity=-1)),
        ("paths", lambda: relievo.compute_disparity(GRAY, GRAY, method="sgm", paths=5)),
        ("mask", lambda: relievo.Image(GRAY, mask=GRAY.T)),
        ("parameters", lambda: relievo.Camera("PINHOLE", 80, 60, (1, 2, 3))),
        ("parameters", lambda: relievo.Camera("PINHOLE", 80, 60, (np.nan, 1, 2, 3))),
        ("model", lambda: relievo.Camera("LENS", 80, 60, ())),
        ("width", lambda: relievo.Camera.pinhole(-1, 60, 100)),
        ("points", lambda: CAMERA.project([1, 2, 3])),
        ("cam_from_world[1]", lambda: relievo.Model.from_poses(CAMERA, [POSE, 2 * POSE])),
        ("names", lambda: relievo.Model.from_poses(CAMERA, [POSE, POSE], ["a", "a"])),
        ("cam_from_world", lambda: relievo.Scene().render(CAMERA, POSE * np.nan)),
        ("camera", lambda: relievo.Scene().render(None, POSE)),
        ("seed", lambda: relievo.Scene(-1)),
        ("target", lambda: relievo.look_at((0, 0, 5), (0, 0, 0))),
        ("depth", lambda: relievo.DepthMap(GRAY - 1.0)),
        ("confidence", lambda: relievo.DepthMap(GRAY, GRAY + 2)),
        ("normals", lambda: relievo.DepthMap(GRAY, normals=GRAY)),
        ("normals", lambda: relievo.DepthMap(GRAY + 1, normals=np.zeros((60, 80, 3)))),
        ("model", lambda: relievo.undistort([GRAY, GRAY], None)),
        ("views", lambda: relievo.estimate_depth([], 0)),
    ],
)
def test_invalid_argument_is_named(name, call):
    with expect_argument_error(name):
        call()


def test_invalid_features_and_matches_are_named(images, features):
    keypoints, descriptors = features[0].keypoints, features[0].descriptors
    for name, first_features in [
        ("features[0].keypoints", relievo.Features(keypoints * np.nan, descriptors)),
        ("features[0].keypoints", relievo.Features(keypoints * 2, descriptors)),
        ("features[0].descriptors", relievo.Features(keypoints, descriptors[1:])),
        ("features[0].descriptors", relievo.Features(keypoints, descriptors[:, :64])),
        ("features[0] has no descriptors", relievo.Features(keypoints)),
    ]:
        with expect_argument_error(name):
            relievo.match_images(images, [first_features, *features[1:]])
    for matches in [
        {(0, 1): [[len(keypoints), 0]]},
        {(0, 1): [[-1, 0]]},
        {(0, 1): [[0.0, 0.0]]},
        {(0, 0): [[0, 0]]},
        {(0, 4): [[0, 0]]},
        {(0, 1): [[0, 0]], (1, 0): [[0, 0]]},
        [[0, 0]],
    ]:
        with expect_argument_error("matches"):
            relievo.estimate_cameras(images, features, matches)


def test_invalid_depth_maps_and_meshes_are_named(views, depth_maps, mesh):
    depth = depth_maps[0].depth
    for first_maps in [[], [depth[1:]], [depth * np.nan], [depth]]:
        with expect_argument_error("depth_maps"):
            relievo.fuse_points(views, first_maps + depth_maps[1:])
    with expect_argument_error("index"):
        relievo.estimate_depth(views, len(views))
    for name, vertices, faces in [
        ("mesh.faces", mesh.vertices[:10], mesh.faces),
        ("mesh.faces", mesh.vertices, np.array([[0, 0, 1]])),
        ("mesh.vertices", mesh.vertices * np.nan, mesh.faces),
    ]:
        with expect_argument_error(name):
            relievo.texture_mesh(views, depth_maps, relievo.Mesh(vertices, faces))
    with pytest.raises(relievo.ProcessingError, match="non-manifold"):
        relievo.texture_mesh(views, depth_maps, relievo.Mesh(mesh.vertices, mesh.faces[[0, 0]]))


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 3), (17, 33)])
def test_tiny_images_give_result_or_error(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for cost in ("census", "ncc", "learned"):
        assert relievo.compute_disparity(pixels, pixels, cost=cost).disparity.shape == shape
    features = relievo.extract_all_features([pixels, pixels])
    with pytest.raises(relievo.ProcessingError):
        relievo.estimate_cameras(
            [pixels] * 2, features, relievo.match_images([pixels] * 2, features)
        )
    with contextlib.suppress(relievo.ProcessingError):
        views = relievo.undistort([pixels] * 2, relievo.generate_trajectory(2, *shape[::-1]))
        relievo.build_mesh(views, relievo.estimate_depth_maps(views))


@pytest.mark.parametrize("depth", [0, 1e-9, 1e12])
def test_extreme_depths_give_result_or_error(true_views, depth):
    depth_maps = relievo.filter_depth_maps(true_views, [np.full((180, 240), depth)] * 4)
    with contextlib.suppress(relievo.ProcessingError):
        assert np.isfinite(relievo.fuse_points(true_views, depth_maps).positions).all()
    with contextlib.suppress(relievo.ProcessingError):
        assert np.isfinite(relievo.build_mesh(true_views, depth_maps).vertices).all()


def test_keypoints_on_image_border_and_empty_matches_are_accepted(images, features, matches):
    height = images[0].height
    # The last image's bottom edge is the one past the end of per-image tables.
    keypoints = features[3].keypoints.copy()
    keypoints[keypoints[:, 1] > height - 10, 1] = height
    all_features = [*features[:3], relievo.Features(keypoints)]
    model = relievo.estimate_cameras(images, all_features, {**matches, (0, 3): []})
    assert len(model.images) == 4


def test_mesh_through_projection_centers_is_textured(true_views, renderings):
    vertices = np.array([true_views[0].center, true_views[1].center, (0, 0, 0)])
    mesh = relievo.Mesh(vertices, np.array([[0, 1, 2]]))
    depths = [rendering.depth for rendering in renderings]
    assert len(relievo.texture_mesh(true_views, depths, mesh, decimate=False).parts[0].faces) == 1
