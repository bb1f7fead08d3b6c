import pickle

import numpy as np
import PIL.Image
import pytest

import relievo

BASELINE_M = 0.4
CAMERA = relievo.Camera.pinhole(320, 240, 300)


@pytest.fixture(scope="module")
def pair():
    scene = relievo.Scene(3, textureless_fraction=0)
    left_pose = relievo.look_at((0, -6, 3), (0, 0, 0))
    right_pose = left_pose.copy()
    right_pose[0, 3] -= BASELINE_M
    return scene.render(CAMERA, left_pose), scene.render(CAMERA, right_pose, seed=1)


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: pixels,
        lambda pixels: pixels[..., 1],
        lambda pixels: np.asfortranarray(pixels / 255),
        lambda pixels: (pixels * np.uint16(257)).astype(">u2"),
    ],
)
def test_disparity_matches_rendered_depth(pair, convert):
    left, right = pair
    result = relievo.compute_disparity(
        convert(left.pixels), convert(right.pixels), max_disparity=48
    )
    is_surface = left.depth > 0
    errors = abs(result.disparity[is_surface] - 300 * BASELINE_M / left.depth[is_surface])
    assert np.mean(errors < 1) > 0.85
    assert np.mean(errors[result.confidence[is_surface] > 0.9] < 1) > 0.9


@pytest.mark.parametrize(("channels", "refine"), [(slice(None), "none"), (1, "learned")])
def test_disparity_equals_command_line(pair, run_program, tmp_path, channels, refine):
    arrays = [rendering.pixels[..., channels] for rendering in pair]
    paths = [tmp_path / "left.png", tmp_path / "right.png"]
    for array, path in zip(arrays, paths, strict=True):
        PIL.Image.fromarray(array).save(path)
    flags = ["--cost", "ncc", "--no-fill", "--refine", refine]
    run_program("relievo", "stereo", *paths, "-o", tmp_path / "d.pfm", *flags)
    expected = np.frombuffer((tmp_path / "d.pfm").read_bytes()[-4 * 320 * 240 :], "<f4")
    result = relievo.compute_disparity(*arrays, cost="ncc", fill=False, refine=refine)
    np.testing.assert_array_equal(result.disparity[::-1].ravel(), expected)


def test_alignment_finds_translation_of_inverted_image(pair):
    gray = pair[0].pixels.mean(axis=2)
    fixed, moving = gray[10:-10, 10:-10], 300 - gray[4:-16, 13:-7]
    alignment = relievo.align_images(fixed, moving)
    x, y, w = alignment.moving_from_fixed @ (150, 110, 1)
    np.testing.assert_allclose((x / w, y / w), (147, 116), atol=0.5)
    assert np.nanmedian(abs(300 - alignment.warp(moving) - fixed)) < 3


def test_unproject_inverts_project():
    camera = relievo.Camera("OPENCV_FISHEYE", 640, 480, (200, 210, 320, 240, 0.02, -0.01, 0, 0))
    directions = np.random.default_rng(0).uniform((-1, -1, 0.3), 1, (100, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    np.testing.assert_allclose(camera.unproject(camera.project(directions)), directions, atol=1e-6)
    np.testing.assert_allclose(CAMERA.project([[1, 2, 10]]), [[190, 180]])


def test_pickled_scene_renders_same_pixels(pair):
    scene, camera = pickle.loads(pickle.dumps((relievo.Scene(3, textureless_fraction=0), CAMERA)))
    rendering = scene.render(camera, relievo.look_at((0, -6, 3), (0, 0, 0)))
    np.testing.assert_array_equal(rendering.pixels, pair[0].pixels)
