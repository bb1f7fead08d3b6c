import numpy as np
import pycolmap
import pytest
import trimesh

import relievo


def test_model_goes_to_pycolmap_and_back(model):
    reconstruction = model.to_pycolmap()
    assert isinstance(reconstruction, pycolmap.Reconstruction)
    assert reconstruction.num_points3D() == len(model.points)
    reconstruction.transform(pycolmap.Sim3d(2, pycolmap.Rotation3d(), np.array([1.0, 0, 0])))
    transformed = relievo.Model.from_pycolmap(reconstruction)
    np.testing.assert_allclose(transformed.points, 2 * model.points + (1, 0, 0), atol=1e-9)
    for image, original in zip(transformed.images, model.images, strict=True):
        assert (image.name, image.camera) == (original.name, original.camera)
        np.testing.assert_allclose(image.center, 2 * original.center + (1, 0, 0), atol=1e-9)


def test_cloud_and_mesh_go_to_trimesh(reconstruction, mesh):
    cloud = reconstruction.read_cloud()
    np.testing.assert_array_equal(cloud.to_trimesh().colors[:, :3], cloud.colors)
    expected = trimesh.load(reconstruction.output_directory / "mesh.ply", process=False)
    np.testing.assert_array_equal(mesh.to_trimesh().triangles, expected.triangles)


def test_textured_mesh_has_uvs_of_glb_in_trimesh(reconstruction, textured_mesh):
    [expected] = trimesh.load(reconstruction.output_directory / "model.glb").geometry.values()
    [actual] = textured_mesh.to_trimesh().geometry.values()
    np.testing.assert_allclose(actual.visual.uv, expected.visual.uv, atol=1e-6)


def test_cloud_and_mesh_go_to_open3d(reconstruction, mesh):
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    directory = reconstruction.output_directory
    actual = reconstruction.read_cloud().to_open3d()
    expected = open3d.io.read_point_cloud(directory / "cloud.ply")
    for name in ("points", "normals", "colors"):
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name))
    expected_mesh = open3d.io.read_triangle_mesh(directory / "mesh.ply")
    for name in ("vertices", "triangles", "vertex_colors"):
        np.testing.assert_allclose(getattr(mesh.to_open3d(), name), getattr(expected_mesh, name))
