"""The 3D and Map tabs of `relievo view`."""

import json
import shlex
import shutil
import subprocess

import numpy as np
import pytest
import trimesh
from PIL import Image
from selenium.webdriver import Keys
from viewer_support import copy_results

MARKUP = '<img src=x onerror="document.title=1"> & <b>'
METERS_PER_FOOT = 0.3048
UTM_SCALE = 0.9996  # At the central meridian, where the rendered survey is.
RECTANGLE_PX = [(560, 260), (720, 260), (720, 400), (560, 400)]

READ_MAP_PIXELS_SCRIPT = """
const canvas = document.querySelector("#view-map canvas");
const { left, top } = canvas.getBoundingClientRect();
const context = canvas.getContext("2d");
return arguments[0].map(([x, y]) => [...context.getImageData(x - left, y - top, 1, 1).data]);
"""

# A root with two children along x, each with one leaf. Returns what a camera on the z axis selects.
SELECT_TILES_SCRIPT = """
const [distance, isAdditive, unloadedName, done] = arguments;
const { parseTiles, selectTiles } = await import("./scene/tile_selection.js");
const THREE = await import("./scene/three.js");
const createTile = (uri, x, halfWidth, geometricError, children) => ({
  boundingVolume: { box: [x, 0, 0, halfWidth, 0, 0, 0, 1, 0, 0, 0, 0] },
  geometricError, content: { uri }, children,
});
const createBranch = (name, x) =>
  createTile(name, x, 1, 0.1, [createTile(`${name}-leaf`, x, 1, 0)]);
const branches = [createBranch("near", 0), createBranch("far", 500)];
const roots = parseTiles(createTile("root", 250, 251, 1, branches));
const load = (tile) => {
  if (tile.name !== unloadedName) tile.content = { userData: { primitiveCount: 1 } };
  tile.children.forEach(load);
};
roots.forEach(load);
const camera = new THREE.PerspectiveCamera(10, 1, 0.1, 1e5);
camera.position.z = distance;
camera.updateMatrixWorld();
const clipFromWorld = camera.projectionMatrix.multiply(camera.matrixWorldInverse);
const frustum = new THREE.Frustum().setFromMatrix(clipFromWorld);
const view = { frustum, position: camera.position, focalLengthPx: 1000 };
const limits = { isAdditive, maxErrorPx: 1, maxPrimitiveCount: 100 };
const { visibleTiles } = selectTiles(roots, view, limits);
done([...visibleTiles].map(({ name }) => name));
"""


# Returns the `--rotate` that levels a plane with this normal, in a model that is already rotated.
LEVEL_SCRIPT = """
const [normal, rotate, done] = arguments;
const { CropBox } = await import("./crop/box.js");
const { toVector } = await import("./scene/vectors.js");
const frame = { up: [0, 0, 1], isGeoreferenced: false };
const box = new CropBox(frame, { rotate }, [[0, 0, 0], [1, 1, 1]].map(toVector));
box.alignUpWith(toVector(normal));
done(box.toOptions(false).rotate);
"""

POLYGON_SCRIPT = """
const [points, done] = arguments;
const geometry = await import("./measure/geometry.js");
done([geometry.isSelfIntersecting(points), geometry.computePlanarArea(points),
      geometry.computeHorizontalArea(points, [0, 0, 1])]);
"""


class GeoTiff:
    def __init__(self, path):
        image = Image.open(path)
        self.pixels = np.asarray(image)
        self.pixel_size = image.tag_v2[33550][0]
        self.origin = image.tag_v2[33922][3:5]

    def get_value(self, position):
        column = (position[0] - self.origin[0]) / self.pixel_size
        return self.pixels[int((self.origin[1] - position[1]) / self.pixel_size), int(column)]


@pytest.fixture(scope="module")
def mapped_survey(tmp_path_factory, run_program):
    """An output directory with maps in feet."""
    directory = tmp_path_factory.mktemp("mapped-survey")
    flags = ["--seed", 7, "--strips", 2, "--strip-length", 4, "--width", 320]
    run_program("relievo-lab", "render-survey", directory, *flags)
    flags = ["--skip=mesh", "--crs=+proj=utm +zone=33 +datum=WGS84 +units=ft"]
    run_program("relievo", "reconstruct", directory / "images", directory / "out", *flags)
    return directory / "out"


@pytest.fixture
def run_module_script(page, start_viewer, viewer_scene):
    """Any document of the server can import the page's modules."""
    page.driver.get(start_viewer(viewer_scene).url + "main.js")
    return page.driver.execute_async_script


def parse_rotation(text):
    angles_rad = np.radians(np.array(text.split(","), float))
    return trimesh.transformations.euler_matrix(*angles_rad)[:3, :3]


def wait_for_layer(page):
    page.wait_until(lambda: "drawn" in page.get_text("#view-scene .sidebar"))
    page.wait_until(lambda: page.get_text("#view-scene .status") == "")


def wait_for_map(page):
    page.find("#view-map [aria-busy=false]")


def draw_measurement(page, kind, pixels):
    page.click(f"#tool-{kind}")
    for pixel in [*pixels, pixels[-1]]:
        page.click_at(*pixel)
    page.find("#measurement-result dl")


def save_measurements(page, output_directory):
    page.click("#save-measurements")
    page.find("#save-measurements:disabled")
    return json.loads((output_directory / "measurements.geojson").read_text())["features"]


def enter_text(page, selector, text):
    page.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.TAB)


def get_center_px(page, selector):
    script = "const r = document.querySelector(arguments[0]).getBoundingClientRect();"
    script += "return [r.x + r.width / 2, r.y + r.height / 2];"
    page.find(selector)
    return np.array(page.driver.execute_script(script, selector))


def test_measures_on_the_map_and_in_3d(page, start_viewer, run_program, mapped_survey, tmp_path):
    output_directory = copy_results(mapped_survey, tmp_path / MARKUP)
    dsm = GeoTiff(output_directory / "dsm.tif")
    server = start_viewer(output_directory)
    page.open(server, "map")
    wait_for_map(page)
    page.click("#zoom-in")
    draw_measurement(page, "area", RECTANGLE_PX)
    draw_measurement(page, "volume", RECTANGLE_PX)
    enter_text(page, "#measurement-name", MARKUP)
    draw_measurement(page, "profile", RECTANGLE_PX[::2])
    assert page.find(".profile .surface").get_attribute("d").count("L") > 20
    assert page.get_text(".map-scale").endswith(" ft")
    wait_for_map(page)
    shown_colors = page.driver.execute_script(READ_MAP_PIXELS_SCRIPT, RECTANGLE_PX)
    page.select_option("#map-layer", "dsm.tif")
    page.wait_until(lambda: "Height (ft)" in page.get_text(".map-legend"))

    page.click("#tab-scene")
    wait_for_layer(page)
    page.click("#view-top")
    draw_measurement(page, "distance", [(600, 300), (690, 370)])
    area, volume, profile, distance = save_measurements(page, output_directory)

    # The map shows the raster where it reports its coordinates.
    ring = np.array(area["geometry"]["coordinates"][0])
    orthomosaic = GeoTiff(output_directory / "orthomosaic.tif")
    expected_colors = [orthomosaic.get_value(vertex) for vertex in ring[:4]]
    assert np.abs(np.subtract(shown_colors, expected_colors, dtype=float)).mean() < 10
    np.testing.assert_allclose(ring[:, 2], [dsm.get_value(vertex) for vertex in ring], atol=1e-3)

    ground_meters_per_foot = METERS_PER_FOOT / UTM_SCALE
    width_m, height_m = np.ptp(ring[:, :2], axis=0) * ground_meters_per_foot
    assert area["properties"]["area_m2"] == pytest.approx(width_m * height_m, rel=2e-4)
    assert volume["properties"]["area_m2"] == pytest.approx(width_m * height_m, rel=2e-4)
    assert profile["properties"]["length_m"] == pytest.approx(np.hypot(width_m, height_m), rel=1e-4)
    ends = np.array(distance["geometry"]["coordinates"])
    expected_length_m = np.linalg.norm(ends[1] - ends[0]) * ground_meters_per_foot
    assert distance["properties"]["slope_length_m"] == pytest.approx(expected_length_m, rel=5e-4)
    heights = [dsm.get_value(end) for end in ends]
    np.testing.assert_allclose(ends[:, 2], heights, atol=3 * dsm.pixel_size)

    path = output_directory / "measurements.geojson"
    output = run_program("relievo", "measure", output_directory, "volume", path, "--json").stdout
    assert json.loads(output)[1]["volume_m3"] == volume["properties"]["volume_m3"]

    # A GIS saves the features as longitude and latitude.
    list_text = page.get_text("#measurements")
    if shutil.which("ogr2ogr"):
        converted_path = output_directory / "measurements-2.geojson"
        subprocess.run(["ogr2ogr", "-t_srs", "OGC:CRS84", converted_path, path], check=True)
    page.open(server, "map")
    page.wait_until(lambda: page.get_text("#measurements").count(" ft") == 3)
    assert page.get_text("#measurements").split("Distance")[0] == list_text.split("Distance")[0]
    assert MARKUP in list_text
    assert page.driver.title.startswith(MARKUP)
    assert page.find_all("img[src=x], b") == []
    assert page.read_console_errors() == []


def test_shows_tie_points_and_images_of_sparse_run(page, start_viewer, viewer_scene, tmp_path):
    output_directory = copy_results(viewer_scene, tmp_path / "out")
    for name in ("cloud.ply", "mesh.ply", "model.glb"):
        (output_directory / name).unlink()
    page.open(start_viewer(output_directory))
    page.find("#layer-tie-points[aria-pressed=true]")
    assert not page.find("#tab-map").is_displayed()
    page.select_option(".camera-list", "2")
    image = page.find(".camera-card img[alt='0002.jpg']")
    page.wait_until(lambda: image.get_property("naturalWidth") == 400)
    assert page.read_console_errors() == []


def test_selects_tiles_by_screen_space_error_and_frustum(run_module_script):
    for arguments, expected_names in [
        ((2000, False, None), ["root"]),
        ((500, False, None), ["near"]),
        ((50, False, None), ["near-leaf"]),
        ((50, False, "far"), ["root"]),
        ((50, True, "far"), ["root", "near", "near-leaf"]),
    ]:
        assert run_module_script(SELECT_TILES_SCRIPT, *arguments) == expected_names


def test_leveling_makes_the_normal_vertical(run_module_script):
    generator = np.random.default_rng(3)
    for _ in range(10):
        normal = trimesh.unitize(generator.normal(size=3))
        current_angles = ",".join(map(str, generator.uniform(-180, 180, 3)))
        angles = run_module_script(LEVEL_SCRIPT, normal.tolist(), current_angles)
        leveled = parse_rotation(angles) @ parse_rotation(current_angles).T @ normal
        np.testing.assert_allclose(leveled, [0, 0, 1], atol=np.radians(0.02))


def test_measures_concave_polygon_and_rejects_crossed_one(run_module_script):
    # An L of area 3, on a slope of 45 degrees.
    corners = [[x, y, x] for x, y in [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]]
    assert run_module_script(POLYGON_SCRIPT, corners) == [False, pytest.approx(3 * 2**0.5), 3]
    assert run_module_script(POLYGON_SCRIPT, [[0, 0, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]])[0]


def test_crops_orients_and_reruns(page, start_viewer, viewer_scene, tmp_path):
    output_directory = shutil.copytree(viewer_scene, tmp_path / "out")
    points = trimesh.load(output_directory / "cloud.ply").vertices
    page.open(start_viewer(output_directory))
    wait_for_layer(page)
    draw_measurement(page, "distance", [(620, 360), (700, 360)])
    [distance] = save_measurements(page, output_directory)
    page.click("#edit-box")
    page.click("#view-top")

    # The rotation handle goes a quarter of the way around, so the model turns the other way.
    page.wait_until(
        lambda: (
            np.ptp(
                [get_center_px(page, f".axis-2.face-{side}") for side in ("min", "max")], axis=0
            ).max()
            < 1
        )
    )
    center = get_center_px(page, ".axis-2.face-max")
    handle = get_center_px(page, ".rotation.axis-2")
    page.drag(handle, center + [[0, 1], [-1, 0]] @ (handle - center) / 2)
    assert float(page.find("#rotate-2").get_property("value")) == pytest.approx(-90, abs=2)
    enter_text(page, "#rotate-2", "-90")
    enter_text(page, "#rotate-0", "10")
    page.click("#crop-fit")
    initial_max_x = float(page.find("#roi-max-0").get_property("value"))
    page.wait_until(lambda: get_center_px(page, ".axis-0.face-max")[1] < center[1] - 20)
    page.drag(get_center_px(page, ".axis-0.face-max"), center)
    assert float(page.find("#roi-max-0").get_property("value")) < initial_max_x

    page.click("#crop-rerun")
    page.find("#rerun-command")
    flags = dict(word.partition("=")[::2] for word in shlex.split(page.get_text("#rerun-command")))
    assert (flags["--rotate"], flags["--quality"]) == ("10,0,-90", "draft")
    assert page.confirm_rerun() == "succeeded"

    corners = np.array(flags["--roi"].split(","), float).reshape(2, 3)
    rotation = parse_rotation(flags["--rotate"])
    is_inside = trimesh.bounds.contains(corners, points @ rotation.T)
    assert 0.1 < is_inside.mean() < 0.9
    cropped_points = trimesh.load(output_directory / "cloud.ply").vertices
    assert len(cropped_points) == pytest.approx(is_inside.sum(), rel=0.02)

    # The page has the new results with their box, and the measurement has moved with the model.
    page.find("#measurements li")
    np.testing.assert_allclose(
        save_measurements(page, output_directory)[0]["geometry"]["coordinates"],
        distance["geometry"]["coordinates"] @ rotation.T,
        atol=1e-6,
    )
    page.click("#edit-box")
    assert page.get_text("#crop-flags") == f"--roi={flags['--roi']} --rotate=10,0,-90"
    wait_for_layer(page)
    assert page.read_console_errors() == []
