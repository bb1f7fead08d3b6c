"""The Control tab of `relievo view`."""

import io
import json
import shutil
from collections import defaultdict
from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys

CHECKPOINT_LABELS = ["P6", "P7", "P8", "P9"]

# Returns the window position of a pixel, and whether the card shows it and a click would mark it.
LOCATE_PIXEL_SCRIPT = """
const [name, x, y] = arguments;
const canvas = document.querySelector(`.image-card[data-image="${name}"] canvas`);
const point = new DOMMatrix(canvas.dataset.transform).transformPoint({ x, y });
const { left, top, width, height } = canvas.getBoundingClientRect();
const isVisible = point.x > 0 && point.y > 0 && point.x < width && point.y < height;
return [left + point.x, top + point.y, isVisible, !canvas.classList.contains("coarse")];
"""

# Returns the green channel of the card at the centers of the pixels from (x, y) to (x + n, y + n).
SAMPLE_CARD_SCRIPT = """
const [name, x, y, n] = arguments;
const canvas = document.querySelector(`.image-card[data-image="${name}"] canvas`);
const transform = new DOMMatrix(canvas.dataset.transform);
const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return Array.from({ length: n * n }, (_, i) => {
  const point = transform.transformPoint({ x: x + i % n + 0.5, y: y + Math.floor(i / n) + 0.5 });
  return data[4 * (Math.floor(point.y) * width + Math.floor(point.x)) + 1];
});
"""


class Survey:
    """A rendered flight whose GPS has a bias of several meters, and its true control points."""

    def __init__(self, directory):
        self.directory = directory
        self.positions = {}
        self.pixels = defaultdict(dict)  # By label and image. The first pixel's center is 0.5.
        for line in (directory / "gcp_list.txt").read_text().splitlines()[1:]:
            *position, column, row, image_name, label = line.split()
            self.positions[f"P{label[-1]}"] = np.array(position, float)
            self.pixels[f"P{label[-1]}"][image_name] = (float(column) + 0.5, float(row) + 0.5)


@pytest.fixture(scope="module")
def survey(tmp_path_factory, run_program):
    directory = tmp_path_factory.mktemp("survey")
    flags = ["--strips", 3, "--strip-length", 5, "--width", 400, "--gps-error", 3]
    run_program("relievo-lab", "render-survey", directory, "--seed", 7, *flags)
    run_program("relievo", "reconstruct", directory / "images", directory / "out", "--until=sparse")
    return Survey(directory)


@pytest.fixture
def output_directory(survey, tmp_path):
    return shutil.copytree(survey.directory / "out", tmp_path / "out")


def press_keys(page, *keys):
    ActionChains(page.driver, duration=0).send_keys(*keys).perform()


def list_shown_images(page):
    script = "return [...document.querySelectorAll('.image-card')].map((e) => e.dataset.image)"
    return page.driver.execute_script(script)


def get_mark_count(page):
    return int(page.get_text("tr[aria-selected=true] .marks span"))


def wait_for_point(page, label):
    page.wait_until(lambda: page.get_text("#control-point-title") == label)


def search_image(page, image_name):
    """The search field is shown only for a point without predictions."""
    search_field = page.find(".control-toolbar input")
    search_field.clear()
    search_field.send_keys(image_name)


def click_pixel(page, image_name, pixel):
    """Clicks until that marks the pixel. The card must show it without panning."""
    mark_count = get_mark_count(page)
    can_mark = False
    while not can_mark:
        x, y, is_visible, can_mark = page.driver.execute_script(
            LOCATE_PIXEL_SCRIPT, image_name, *pixel
        )
        assert is_visible, f"the crop of {image_name} does not contain {pixel}"
        page.click_at(x, y)
    page.wait_until(lambda: get_mark_count(page) == mark_count + 1)


def mark_point(page, pixels, mark_count):
    """Marks the first images that show the point."""
    marked_names = []
    while len(marked_names) < mark_count:
        names = [name for name in list_shown_images(page) if name in pixels.keys() - marked_names]
        if not names:
            page.click("#control-next-page:enabled")
            continue
        click_pixel(page, names[0], pixels[names[0]])
        marked_names.append(names[0])
    return marked_names


def test_marking_five_gcps_and_rerunning_gives_accurate_checkpoints(
    survey, output_directory, start_viewer, page, tmp_path
):
    rows = [f"{label},{x},{y},{z}" for label, (x, y, z) in survey.positions.items()]
    (tmp_path / "points.csv").write_text("\n".join(["Name,Easting,Northing,Elevation", *rows]))
    server = start_viewer(output_directory)
    page.open(server, "control")
    page.find(".image-card")
    (output_directory / "gcp_list.txt").write_text("the user's file")
    page.find("#control-file").send_keys(str(tmp_path / "points.csv"))
    page.find("#control-import-crs").send_keys("EPSG:32633", Keys.ENTER)
    page.wait_until(lambda: not page.find_all("dialog"))
    assert len(page.read_console_errors()) == 1  # The request without a CRS.

    for label in survey.positions:
        wait_for_point(page, label)
        mark_point(page, survey.pixels[label], 4)
        if label in CHECKPOINT_LABELS:
            press_keys(page, "c")
        press_keys(page, Keys.ARROW_DOWN)
    page.wait_until(lambda: "4 checkpoints" in page.get_text("#control-checkpoint-rmse"))

    page.open(server, "control")
    page.click("#control-rerun:enabled")
    assert page.confirm_rerun() == "succeeded"
    assert (output_directory / "gcp_list.txt").read_text() == "the user's file"
    for line in (output_directory / "gcp_list-2.txt").read_text().splitlines()[2:]:
        *_, column, row, image_name, label = line.split()
        expected_pixel = np.subtract(survey.pixels[label[-2:]][image_name], 0.5)
        # A click is rounded to a screen pixel, which is at most an image pixel.
        assert [float(column), float(row)] == pytest.approx(expected_pixel, abs=0.51)
    georeference = json.loads((output_directory / "report.json").read_text())["georeference"]
    rmse = georeference["checkpoint_rmse"]
    assert (georeference["gcp_rmse"]["count"], rmse["count"]) == (5, 4)
    assert np.linalg.norm(georeference["control_relative_to_gnss"]["offset_m"]) > 3
    assert rmse["horizontal_m"] < georeference["gsd_m"]
    assert rmse["vertical_m"] < 2 * georeference["gsd_m"]
    evaluation = server.get_json("api/control/project")["evaluation"]
    for key in ("horizontal_m", "vertical_m"):
        assert evaluation["checkpoint_rmse"][key] == pytest.approx(rmse[key], abs=2e-4)
    assert "adjusted to these GCPs" in page.get_text("#control-fit")
    assert page.read_console_errors() == []

    # Without its stored project, the page resumes the list that the run used.
    (output_directory / ".relievo-control").unlink()
    points = start_viewer(output_directory).get_json("api/control/project")["project"]["points"]
    assert [len(point["marks"]) for point in points] == [4] * 9


def test_site_grid_and_scale_bar_are_marked_without_predictions(
    survey, output_directory, start_viewer, page
):
    labels = ["<img src=x>", "P3", "P5"]
    rows = []
    for label, source_label in zip(labels, ["P1", "P3", "P5"], strict=True):
        x, y, z = (survey.positions[source_label] - [499_000, 4_999_000, 0]) / 0.3048
        rows.append(f"{label},{x},{5000 - y},{z}")  # Northing first, and turned by 90 degrees.
    page.open(start_viewer(output_directory), "control")
    page.click("#control-paste")
    page.find("#control-import-text").send_keys("\n".join(rows))
    page.select_option("#control-import-order", "1")
    page.find("#control-import-crs").send_keys("LOCAL ft", Keys.ENTER)
    for label, source_label in zip(labels[:2], ["P1", "P3"], strict=True):
        wait_for_point(page, label)
        search_image(page, min(survey.pixels[source_label]))
        mark_point(page, survey.pixels[source_label], 1)
        press_keys(page, Keys.ARROW_DOWN)
    wait_for_point(page, "P5")
    [image_name] = mark_point(page, survey.pixels["P5"], 1)

    # The card shows the stored raster where it says that it does.
    page.find(f".image-card[data-image='{image_name}'] canvas[aria-busy=false]")
    x, y = (int(value) - 12 for value in survey.pixels["P5"][image_name])
    samples = page.driver.execute_script(SAMPLE_CARD_SCRIPT, image_name, x, y, 24)
    green = np.asarray(Image.open(survey.directory / "images" / image_name), float)[..., 1]
    assert np.median(np.abs(np.reshape(samples, (24, 24)) - green[y : y + 24, x : x + 24])) < 4

    press_keys(page, Keys.DELETE)
    page.wait_until(lambda: get_mark_count(page) == 0)
    page.click("#control-undo")
    page.wait_until(lambda: get_mark_count(page) == 1)

    page.find("#control-bar-length").send_keys("12.5", Keys.ENTER)
    for label, source_label in [("A1", "P5"), ("B1", "P7")]:
        wait_for_point(page, label)
        search_image(page, min(survey.pixels[source_label]))
        mark_point(page, survey.pixels[source_label], 2)
        press_keys(page, Keys.ARROW_DOWN)
    page.click("#control-save")
    page.wait_until((output_directory / "scale_bars.txt").exists)
    lines = (output_directory / "scale_bars.txt").read_text().splitlines()
    assert lines[1].split() == ["bar", "A1", "B1", "12.5", "0.001"]
    assert [line.split()[-1] for line in lines[2:]] == ["A1", "A1", "B1", "B1"]
    assert page.read_console_errors() == []


def test_proposed_marks_are_saved_only_if_accepted(survey, output_directory, start_viewer, page):
    server = start_viewer(output_directory)
    rows = [f"{label} {x} {y} {z}" for label, (x, y, z) in survey.positions.items()]
    text = "\n".join(["EPSG:32633", *rows])
    assert server.send_request("POST", "api/control/import?name=a&revision=0", text).status == 200
    page.open(server, "control")
    wait_for_point(page, "P1")
    page.click("#control-detect")
    page.find("body:not(:has(dialog)) .image-card[data-kind=proposed]")
    points = server.get_json("api/control/project")["project"]["points"]
    assert server.get_json("api/control/files")["files"] == {}
    rejected_point = next(point for point in points if point["proposals"])
    page.click("#control-reject-point")
    page.click("#control-accept-all")
    page.click("#control-save:enabled")
    page.wait_until((output_directory / "gcp_list.txt").exists)
    lines = (output_directory / "gcp_list.txt").read_text().splitlines()[2:]
    assert len(lines) == sum(len(point["proposals"]) for point in points if point != rejected_point)
    for *_, column, row, image_name, label in map(str.split, lines):
        assert label != rejected_point["label"]
        pixel = (float(column) + 0.5, float(row) + 0.5)
        assert pixel == pytest.approx(survey.pixels[label].get(image_name, pixel), abs=1)


def test_outdated_or_invalid_change_loses_no_marks(survey, output_directory, start_viewer):
    server = start_viewer(output_directory)
    gcp_list = (survey.directory / "gcp_list.txt").read_bytes()
    path = "api/control/import?name=list.txt&revision={}"
    project = server.send_request("POST", path.format(0), gcp_list).parse_json()["project"]
    empty_project = json.dumps({"crs": "", "points": [], "scale_bars": []})
    response = server.send_request("POST", "api/control/project?revision=0", empty_project)
    assert response.status == 409
    response = server.send_request("POST", path.format(1), gcp_list + b"1 2 3 4 five 0000.jpg P")
    assert response.status == 400
    assert "list.txt" in response.parse_json()["error"]
    query = urlencode({"revision": 1, "path": survey.directory / "gcp_list.txt"})
    assert server.send_request("POST", f"api/control/import-known?{query}", "{}").status == 403
    assert len(project["points"]) == 9
    assert start_viewer(output_directory).get_json("api/control/project")["project"] == project


def test_regions_are_of_stored_raster_in_any_format(
    survey, output_directory, start_viewer, tmp_path
):
    image_directory = shutil.copytree(survey.directory / "images", tmp_path / "images")
    image = Image.open(survey.directory / "images/0000.jpg").convert("RGB")
    exif = Image.Exif()
    exif[0x0112] = 7  # An orientation that turns and mirrors the image.
    image.save(image_directory / "0000.jpg", quality=100, progressive=True, exif=exif)
    image.save(image_directory / "0001.jpg", format="TIFF", exif=exif)
    image.reduce(2).save(image_directory / "0002.jpg")
    server = start_viewer(output_directory, "--photos", image_directory)

    def request_region(name, level=0, width=60):
        query = {"image": name, "level": level, "x": 31, "y": 17, "width": width, "height": 40}
        return server.send_request("GET", f"api/control/region?{urlencode(query)}")

    for name in ("0000.jpg", "0001.jpg"):
        for level in (0, 2):
            region = Image.open(io.BytesIO(request_region(name, level).body)).convert("L")
            expected = image.convert("L").reduce(2**level).crop((31, 17, 91, 57))
            assert np.abs(np.asarray(region, float) - np.asarray(expected)).mean() < 2.5
        assert request_region(name, width=370).status == 400
    assert "but its camera is 400x300" in request_region("0002.jpg").parse_json()["error"]
    assert request_region("../out/report.json").status == 404


def test_accuracy_stated_in_list_is_kept(output_directory, start_viewer):
    stddevs_m = {"A": 0.1, "B": 0.1, "C": 0.1, "D": 0.1, "no fix": 2}
    rows = [f"{name},{i}.5,{i * i}.5,1.5,{m},{m}" for i, (name, m) in enumerate(stddevs_m.items())]
    content = "\n".join(["LOCAL", "Name,Easting,Northing,Elevation,HRMS,VRMS", *rows])
    path = "api/control/import?name=list.csv&revision=0"
    state = start_viewer(output_directory).send_request("POST", path, content).parse_json()
    assert [point["label"] for point in state["project"]["points"]] == ["A", "B", "C", "D"]
    assert state["project"]["gcp_stddev_m"] == pytest.approx(0.1)
    assert "no fix" in state["warnings"][0]


def test_later_correction_of_list_replaces_stored_coordinates(
    survey, output_directory, start_viewer, run_program, tmp_path
):
    list_path = tmp_path / "points.txt"
    crs, *rows = (survey.directory / "gcp_list.txt").read_text().splitlines()
    server = start_viewer(output_directory)
    state = server.send_request(
        "POST", "api/control/import?name=a&revision=0", "\n".join([crs, *rows])
    )
    height = state.parse_json()["project"]["points"][0]["position"][2]

    raised_rows = [
        f"{x} {y} {float(z) + 1} {rest}" for x, y, z, rest in (row.split(None, 3) for row in rows)
    ]
    list_path.write_text("\n".join([crs, *raised_rows]))
    flags = ["--until=sparse", "--gcp", list_path]
    run_program("relievo", "reconstruct", survey.directory / "images", output_directory, *flags)
    points = start_viewer(output_directory).get_json("api/control/project")["project"]["points"]
    assert len(points) == 9
    assert points[0]["position"][2] == pytest.approx(height + 1, abs=1e-3)
