import itertools

import numpy as np
import pytest

import relievo


def back_project(view, depth):
    """Returns the (height, width, 3) world coordinates of the pixels of `view`."""
    y, x = np.indices(depth.shape) + 0.5
    rays = np.stack([x, y, np.ones_like(x)], -1) @ np.linalg.inv(view.camera.calibration_matrix).T
    return (rays * depth[..., None]) @ view.cam_from_world[:3, :3] + view.center


def project(view, points):
    """Returns the pixels and the depths of `points`."""
    points_in_cam = (points - view.center) @ view.cam_from_world[:3, :3].T
    return view.camera.project(points_in_cam), points_in_cam[:, 2]


def compute_distance_ratios(model):
    centers = [image.center for image in model.images]
    distances = np.array([np.linalg.norm(a - b) for a, b in itertools.combinations(centers, 2)])
    return distances / distances.max()


def test_chain_gives_files_of_reconstruct(
    reconstruction, model, views, depth_maps, mesh, textured_mesh, tmp_path
):
    model.write(tmp_path / "sparse/0")
    relievo.fuse_points(views, depth_maps).write(tmp_path / "cloud.ply")
    mesh.write(tmp_path / "mesh.ply")
    textured_mesh.write(tmp_path / "model.glb")
    for name in ["sparse/0/images.bin", "cloud.ply", "mesh.ply", "model.glb"]:
        expected_bytes = (reconstruction.output_directory / name).read_bytes()
        assert (tmp_path / name).read_bytes() == expected_bytes, name


def test_georeferenced_chain_gives_cloud_of_reconstruct(run_program, tmp_path):
    size_flags = ["--strips", 2, "--strip-length", 4, "--width", 400]
    run_program("relievo-lab", "render-survey", tmp_path / "survey", "--seed", 3, *size_flags)
    directory = tmp_path / "survey/images"
    result = relievo.reconstruct(directory, tmp_path / "output", quality="draft", skip="mesh")
    assert result.face_count == 0 and not (tmp_path / "output/mesh.ply").exists()
    assert {"dsm.tif", "orthomosaic.tif"} <= {p.name for p in result.map_paths if p.exists()}

    images = relievo.read_images(directory)
    features = [relievo.extract_features(image) for image in images]
    model = relievo.estimate_cameras(images, features, relievo.match_images(images, features))
    views = relievo.undistort(images, model, quality="draft")
    cloud = relievo.fuse_points(
        views, [relievo.estimate_depth(views, i) for i in range(len(views))]
    )
    expected = result.read_cloud()
    assert cloud.crs == expected.crs == model.crs == "EPSG:32633"
    assert cloud.offset == expected.offset
    np.testing.assert_array_equal(cloud.points, expected.points)


def test_match_features_equals_pair_of_match_images(features, matches):
    np.testing.assert_array_equal(relievo.match_features(*features[:2]), matches[0, 1])


def test_float_descriptors_of_any_scale_match(features, matches):
    scaled = [relievo.Features(f.keypoints, f.descriptors / 400.0) for f in features[:2]]
    expected_matches = set(map(tuple, matches[0, 1]))
    common_matches = expected_matches & set(map(tuple, relievo.match_features(*scaled)))
    assert len(common_matches) > 0.95 * len(expected_matches)


def test_own_keypoints_and_matches_give_true_poses(true_model, renderings):
    points = back_project(true_model.images[1], renderings[1].depth)[::4, ::4].reshape(-1, 3)
    pixels = [project(image, points)[0] for image in true_model.images]
    is_visible = np.all([(p > 0) & (p < (240, 180)) for p in pixels], axis=(0, 2))
    features = [relievo.Features(p[is_visible]) for p in pixels]
    indices = np.arange(is_visible.sum())
    # The second image of each pair is the first of its key, and its keypoints are reversed.
    features[3] = relievo.Features(features[3].keypoints[::-1])
    matches = {
        (j, i): np.column_stack([indices[::-1] if j == 3 else indices, indices])
        for i, j in itertools.combinations(range(4), 2)
    }
    model = relievo.estimate_cameras([r.pixels for r in renderings], features, matches)
    np.testing.assert_allclose(
        compute_distance_ratios(model), compute_distance_ratios(true_model), atol=0.01
    )


def test_mirrored_image_is_refused(images):
    arrays = [image.read_pixels() for image in images]
    arrays[2] = arrays[2][:, ::-1]
    features = relievo.extract_all_features(arrays)
    with pytest.raises(relievo.ProcessingError, match="mirrored.*0002.jpg"):
        relievo.estimate_cameras(arrays, features, relievo.match_images(arrays, features))


def test_estimated_depth_is_within_two_percent(true_views, renderings):
    depth_map = relievo.estimate_depth(true_views, 1)
    is_confident = depth_map.confidence > 0.5
    errors = abs(depth_map.depth - renderings[1].depth)[is_confident]
    assert is_confident.mean() > 0.4
    assert np.mean(errors < 0.02 * renderings[1].depth[is_confident]) > 0.9


def test_own_depth_maps_give_points_on_true_surface(true_views, renderings):
    cloud = relievo.fuse_points(true_views, [rendering.depth for rendering in renderings])
    is_on_surface = np.zeros(len(cloud), bool)
    for view, rendering in zip(true_views, renderings, strict=True):
        pixels, depths = project(view, cloud.positions)
        x, y = np.clip(pixels, 0, (239, 179)).astype(int).T
        is_on_surface |= abs(rendering.depth[y, x] - depths) < 0.005 * depths
    assert len(cloud) > 0.5 * np.count_nonzero(renderings[1].depth)
    assert is_on_surface.mean() > 0.95


def test_own_depth_maps_of_plane_give_its_normal_mesh_and_texture(true_views):
    depths = []
    for view in true_views:
        directions = back_project(view, np.ones((180, 240))) - view.center
        depth = -view.center[2] / np.minimum(directions[..., 2], -1e-6)
        depths.append(np.where(depth < 10, depth, 0))
    depth_maps = relievo.filter_depth_maps(true_views, depths)
    assert np.mean(relievo.fuse_points(true_views, depth_maps).normals[:, 2] > 0.99) > 0.95
    vertices = relievo.build_mesh(true_views, depth_maps).vertices
    assert np.quantile(abs(vertices[:, 2]), 0.95) < 0.02

    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    square = relievo.Mesh(corners, np.array([[0, 1, 2], [0, 2, 3]]))
    [part] = relievo.texture_mesh(true_views, depth_maps, square, decimate=False).parts
    assert len(part.faces) == 2
    assert np.asarray(part.to_trimesh().visual.material.image).std() > 5


def test_mask_excludes_features_and_points(true_model, renderings):
    mask = np.zeros((180, 240), bool)
    mask[:, 120:] = True
    images = [relievo.Image(rendering.pixels, mask=mask) for rendering in renderings]
    assert relievo.extract_features(images[0]).keypoints[:, 0].min() >= 120
    views = relievo.undistort(images, true_model)
    np.testing.assert_array_equal(views[0].mask, mask)
    depth = relievo.filter_depth_maps(views, [r.depth for r in renderings])[1].depth
    assert not depth[~mask].any() and depth[mask].any()


def test_arrays_keep_their_owner_alive(true_views):
    depth = relievo.estimate_depth(true_views, 0).depth
    expected = depth.copy()
    relievo.estimate_depth(true_views, 3)
    assert not depth.flags.owndata and not depth.flags.writeable
    np.testing.assert_array_equal(depth, expected)


def test_write_keeps_existing_file(mesh, tmp_path):
    path = tmp_path / "mesh.ply"
    path.write_text("user data")
    with pytest.raises(relievo.ArgumentError, match="overwrite"):
        mesh.write(path)
    assert path.read_text() == "user data"
    mesh.write(path, overwrite=True)
    np.testing.assert_array_equal(relievo.read_mesh(path).faces, mesh.faces)
