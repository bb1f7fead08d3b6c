"""Known answers for the components of style transfer."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import relievo  # noqa: E402
from relievo.stylize import colors, inference, losses, network, rasters, warp  # noqa: E402


def create_plane_view(center_x, depth):
    """Returns a 40x30 view, with a focal length of 50, of a plane whose color is its x."""
    pose = np.eye(4)
    pose[0, 3] = -center_x
    calibration = np.array([[50, 0, 20], [0, 50, 15], [0, 0, 1]], float)
    x = (torch.arange(40) + 0.5 - 20) * depth / 50 + center_x
    depths = torch.full((30, 40), float(depth))
    return warp.DepthView(x.expand(3, 30, 40), depths, depths > 0, calibration, pose, ())


def create_identity_transfer():
    return colors.ColorTransfer(torch.eye(3), torch.zeros(3))


def test_warp_has_known_disparity_and_excludes_invisible_pixels():
    reference, source = create_plane_view(0, 5), create_plane_view(0.4, 5)
    reference.depth[0] = 0
    source.depth[10, 20] = 4  # Occludes the reference's pixel (24, 10).
    window = (slice(0, 30), slice(0, 40))
    positions, is_visible = warp.compute_correspondences(reference, source, *window)

    expected_visibility = torch.ones(30, 40, dtype=torch.bool)
    expected_visibility[0] = expected_visibility[:, :4] = expected_visibility[10, 24] = False
    assert torch.equal(is_visible, expected_visibility)
    expected_positions = rasters.create_pixel_grid(*window) - torch.tensor([4, 0])
    assert torch.allclose(positions[is_visible], expected_positions[is_visible], atol=1e-4)
    errors = warp.compute_warp_errors(reference.pixels + 0.25, source.pixels, positions)
    assert torch.allclose(errors[is_visible], torch.tensor(0.25), atol=1e-4)


def test_reduced_views_of_rendered_scene_warp_into_each_other(true_views, renderings):
    reference, source = (
        warp.create_depth_view(true_views[index], relievo.DepthMap(renderings[index].depth), 160)
        for index in (1, 2)
    )
    positions, is_visible = warp.compute_correspondences(
        reference, source, slice(0, 120), slice(0, 160)
    )
    assert is_visible.float().mean() > 0.3

    def compute_error(offset):
        images = (view.pixels.float() for view in (reference, source))
        errors = warp.compute_warp_errors(*images, positions + torch.tensor(offset))
        return errors[is_visible].mean()

    offsets = [(0, 0), (0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]
    assert min(offsets, key=compute_error) == (0, 0)


def test_color_transfer_gives_mean_and_covariance_of_style():
    torch.manual_seed(0)
    scene = torch.randn(5000, 3) @ (torch.eye(3) + 0.3 * torch.rand(3, 3))
    style = torch.randn(5000, 3) @ torch.rand(3, 3) + torch.tensor([1, 2, 3])
    result = colors.fit_color_transfer(scene, style).apply(scene.T[..., None])[..., 0]
    assert torch.allclose(result.mean(1), style.mean(0), atol=1e-4)
    assert torch.allclose(torch.cov(result), torch.cov(style.T), atol=2e-3)


def test_color_transfer_of_gray_scene_has_bounded_gain():
    torch.manual_seed(0)
    transfer = colors.fit_color_transfer(torch.rand(100, 1).expand(100, 3), torch.rand(100, 3))
    assert transfer.matrix.abs().max() < 0.5 / colors.MIN_COLOR_STDDEV


def test_style_loss_is_relative_squared_error():
    grams = [torch.rand(4, 4) + 1 for _ in losses.STYLE_LAYER_WEIGHTS]
    assert losses.compute_style_loss([1.5 * gram for gram in grams], grams) == pytest.approx(0.25)


@pytest.mark.parametrize("scale", [1, 0.6])
def test_tiles_have_no_seams(scale):
    torch.manual_seed(0)
    style_network = network.StyleNetwork(create_identity_transfer())
    pixels = np.random.default_rng(0).integers(256, size=(61, 131, 3), dtype=np.uint8)
    whole, tiled = (
        inference.stylize_pixels(style_network, pixels, scale, tile_size=tile_size)
        for tile_size in (480, 48)
    )
    assert whole.shape == pixels.shape
    assert np.abs(whole.astype(int) - tiled).max() <= 1
    assert np.mean(whole != tiled) < 0.001


def test_panorama_has_no_seam():
    style_network = network.StyleNetwork(create_identity_transfer())
    pixels = np.random.default_rng(0).integers(256, size=(32, 64, 3), dtype=np.uint8)
    result, rotated = (
        inference.stylize_pixels(style_network, np.roll(pixels, shift, 1), 1, is_panorama=True)
        for shift in (0, 20)
    )
    assert np.abs(np.roll(result, 20, 1).astype(int) - rotated).max() <= 1
