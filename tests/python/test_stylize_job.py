"""`python -m relievo.stylize`, with a narrow VGG16 of random weights."""

import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

import relievo

torch = pytest.importorskip("torch")

import safetensors.torch  # noqa: E402
import trimesh  # noqa: E402

from relievo.stylize import image_files  # noqa: E402
from relievo.stylize.__main__ import main  # noqa: E402
from relievo.stylize.inputs import SourceDirectories  # noqa: E402

NAMES = ("0.png", "1.jpg", "nested/2.jpg", "3.heic")


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, renderings, true_model):
    """Has images/, masks/, their reconstruction in output/, style.png and vgg/."""
    directory = tmp_path_factory.mktemp("stylize")
    for name in ("images/nested", "masks", "vgg"):
        (directory / name).mkdir(parents=True)
    for name, rendering in zip((*NAMES, "unregistered.png"), [*renderings, None], strict=True):
        pixels = rendering.pixels if rendering else np.zeros((64, 64, 3), np.uint8)
        PIL.Image.fromarray(pixels).save(directory / "images" / name, "PNG")
    mask = np.ones((180, 240), bool)
    mask[:, :40] = False
    PIL.Image.fromarray(mask).save(directory / "masks/1.png")
    poses = [image.cam_from_world for image in true_model.images]
    relievo.Model.from_poses(true_model.images[0].camera, poses, NAMES).write(directory / "poses")
    relievo.reconstruct(
        directory / "images",
        directory / "output",
        cameras=directory / "poses",
        masks=directory / "masks",
        up="z",
        quality="draft",
    )
    style = np.random.default_rng(0).integers((0, 0, 180), (60, 60, 255), (32, 32, 3), np.uint8)
    PIL.Image.fromarray(style).save(directory / "style.png")
    torch.manual_seed(0)
    weights = {}
    for index in (0, 2, 5, 7, 10):
        weights[f"features.{index}.weight"] = 0.2 * torch.randn(8, 8 if index else 3, 3, 3)
        weights[f"features.{index}.bias"] = torch.zeros(8)
    safetensors.torch.save_file(weights, directory / "vgg/model.safetensors")
    return directory


def run_stylize(inputs, destination, *flags, source="output"):
    arguments = [inputs / source, "-o", destination, "--style", inputs / "style.png"]
    arguments += ["--vgg", inputs / "vgg", "--steps", 3, "--size", 96, "--style-size", 64]
    return main([str(argument) for argument in (*arguments, "--device", "cpu", *flags)])


def test_writes_reproducible_results_and_leaves_inputs_unchanged(inputs, tmp_path):
    input_files = read_files(inputs)
    assert run_stylize(inputs, tmp_path / "first") == 0
    assert read_files(inputs) == input_files

    files = read_files(tmp_path / "first")
    names = [*NAMES[:3], "3.heic.jpg"]
    assert {name for name in files if not name.startswith("sparse/0/")} == {
        *(f"images/{name}" for name in names),
        "masks/1.jpg.png",
        "model.glb",
    }
    assert [image.name for image in relievo.read_model(tmp_path / "first").images] == names
    scene = trimesh.load(tmp_path / "first/model.glb")
    assert np.allclose(scene.bounds, trimesh.load(inputs / "output/model.glb").bounds, atol=0.1)
    for name in names:
        pixels = relievo.read_image(tmp_path / "first/images" / name)
        assert pixels.shape == (180, 240, 3)
        assert np.allclose(pixels.mean((0, 1)), (30, 30, 217), atol=30)
    texture = next(iter(scene.geometry.values())).visual.material.baseColorTexture
    red, _, blue = np.mean(texture, (0, 1))
    assert blue > 2 * red

    moved_images = shutil.copytree(inputs / "images", tmp_path / "moved")
    assert run_stylize(inputs, tmp_path / "second", "--photos", moved_images) == 0
    assert read_files(tmp_path / "second") == files


@pytest.mark.parametrize(
    ("destination", "flag", "value", "expected_message"),
    [
        ("output/styled", None, None, "inside the reconstruction"),
        ("images/styled", None, None, "inside the image directory"),
        ("masks", None, None, "inside the mask directory"),
        ("vgg", None, None, "contains model.safetensors"),
        ("style.png", None, None, "is not a directory"),
        ("styled", "--photos", "absent", "specify their directory with --photos"),
        ("styled", "--masks", "absent", "specify their directory with --masks"),
        ("styled", "--style", "absent.png", "absent.png"),
        ("styled", "--vgg", "masks", "cannot read VGG16's weights"),
    ],
)
def test_rejects_invalid_paths(inputs, capsys, destination, flag, value, expected_message):
    input_files = read_files(inputs)
    assert run_stylize(inputs, inputs / destination, *([flag, inputs / value] if flag else [])) == 1
    assert expected_message in capsys.readouterr().err
    assert read_files(inputs) == input_files
    assert not (inputs / "styled").exists()


def test_rejects_missing_image_and_missing_model(inputs, tmp_path, capsys):
    images = shutil.copytree(inputs / "images", tmp_path / "images")
    (images / "0.png").unlink()
    assert run_stylize(inputs, tmp_path / "styled", "--photos", images) == 1
    assert "0.png is missing" in capsys.readouterr().err
    assert run_stylize(inputs, tmp_path / "styled", source="images") == 1
    assert "has no sparse/0" in capsys.readouterr().err


def test_rejects_option_out_of_range(inputs, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        run_stylize(inputs, tmp_path, "--geometry-weight", "nan")
    assert "geometry_weight must be from 0" in capsys.readouterr().err


def test_keeps_stored_raster_orientation_and_alpha(tmp_path, renderings, true_model):
    alpha = np.tril(np.full((180, 240), 255, np.uint8))
    expected = np.dstack([renderings[0].pixels, alpha])
    exif = PIL.Image.Exif()
    exif[0x0112] = 2
    (tmp_path / "source").mkdir()
    PIL.Image.fromarray(expected).save(tmp_path / "source/a.png", exif=exif)
    PIL.Image.fromarray(renderings[1].pixels).save(tmp_path / "source/b.png")
    image_files.write_stylized_image(
        relievo.read_images(tmp_path / "source")[0],
        relievo.RegisteredImage("a.png", true_model.images[0].camera, np.eye(4)),
        lambda pixels: pixels,
        SourceDirectories(tmp_path, tmp_path / "source", None),
        tmp_path,
    )
    with PIL.Image.open(tmp_path / "images/a.png") as result:
        assert np.array_equal(result, expected)
        assert result.getexif()[0x0112] == 2


def test_names_extra_if_torch_is_missing(tmp_path):
    program = (
        "import runpy, sys; sys.modules['torch'] = None;"
        "runpy.run_module('relievo.stylize', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, tmp_path, "--style", "a.png", "-o", tmp_path / "b"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "relievo[stylize]" in result.stderr
