import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from viewer_support import Page, ViewerServer, start_chromium

BUILD_DIRECTORY = Path(os.environ.get("RELIEVO_BUILD", Path(__file__).parents[2] / "build"))
sys.path.insert(0, str(BUILD_DIRECTORY / "python"))
os.environ["PYTHONPATH"] = sys.path[0]

import relievo  # noqa: E402


@pytest.fixture(scope="session")
def build_directory():
    return BUILD_DIRECTORY


@pytest.fixture(scope="session")
def run_program():
    def run(name, *arguments, check=True):
        command = [BUILD_DIRECTORY / "bin" / name, *map(str, arguments)]
        return subprocess.run(command, check=check, stdout=subprocess.PIPE, text=True)

    return run


@pytest.fixture
def start_viewer():
    """Returns a function that runs `relievo view` with its arguments until the test ends."""
    servers = []

    def start(*arguments):
        servers.append(ViewerServer(BUILD_DIRECTORY / "bin/relievo", *arguments))
        return servers[-1]

    yield start
    assert [server.stop() for server in servers] == [0] * len(servers)


@pytest.fixture(scope="session")
def chromium():
    paths = shutil.which("chromium"), shutil.which("chromedriver")
    if not all(paths):
        pytest.skip("chromium and chromium-driver are not installed")
    with start_chromium(*paths) as driver:
        yield driver


@pytest.fixture
def page(start_viewer, chromium):
    """Depends on `start_viewer`, so that the page is closed before its server."""
    page = Page(chromium)
    page.read_console_errors()
    yield page
    chromium.get("about:blank")


@pytest.fixture(scope="session")
def scene_directory(tmp_path_factory, run_program):
    directory = tmp_path_factory.mktemp("scene")
    size_flags = ["--photos", 4, "--width", 400, "--height", 300]
    run_program("relievo-lab", "render-scene", directory, "--seed", 21, *size_flags)
    return directory


@pytest.fixture(scope="session")
def viewer_scene(tmp_path_factory, scene_directory, run_program):
    """An output directory whose command has each type of option that a rerun must keep."""
    directory = tmp_path_factory.mktemp("viewer-scene")
    mask_directory = directory / "mask's directory"
    mask_directory.mkdir()
    for image_path in (scene_directory / "images").iterdir():
        Image.new("L", (400, 300), 255).save(mask_directory / f"{image_path.name}.png")
    flags = ["--quality=draft", "--no-forest", "--faces=20000", "--export=ply", "--export=pcd"]
    flags += ["--masks", os.path.relpath(mask_directory)]
    run_program("relievo", "reconstruct", scene_directory / "images", directory, *flags)
    return directory


@pytest.fixture(scope="session")
def reconstruction(tmp_path_factory, scene_directory):
    return relievo.reconstruct(scene_directory / "images", tmp_path_factory.mktemp("output"))


@pytest.fixture(scope="session")
def images(scene_directory):
    return relievo.read_images(scene_directory / "images")


@pytest.fixture(scope="session")
def features(images):
    return relievo.extract_all_features(images)


@pytest.fixture(scope="session")
def matches(images, features):
    return relievo.match_images(images, features)


@pytest.fixture(scope="session")
def model(images, features, matches):
    return relievo.estimate_cameras(images, features, matches)


@pytest.fixture(scope="session")
def views(images, model):
    return relievo.undistort(images, model)


@pytest.fixture(scope="session")
def depth_maps(views):
    return relievo.filter_depth_maps(views, relievo.estimate_depth_maps(views))


@pytest.fixture(scope="session")
def mesh(views, depth_maps):
    return relievo.build_mesh(views, depth_maps)


@pytest.fixture(scope="session")
def textured_mesh(views, depth_maps, mesh):
    return relievo.texture_mesh(views, depth_maps, mesh)


@pytest.fixture(scope="session")
def true_model():
    return relievo.generate_trajectory(4, 240, 180, seed=5)


@pytest.fixture(scope="session")
def renderings(true_model):
    scene = relievo.Scene(5)
    return [scene.render(image.camera, image.cam_from_world) for image in true_model.images]


@pytest.fixture(scope="session")
def true_views(renderings, true_model):
    return relievo.undistort([rendering.pixels for rendering in renderings], true_model)
