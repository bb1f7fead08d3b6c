"""The server of `relievo view`: its refusals, saved files, tilesets and reruns."""

import io
import json
import os
import shlex
import shutil
import signal
import time
from pathlib import Path
from urllib.parse import quote, urlencode

import numpy as np
import pytest
from PIL import Image
from viewer_support import TIMEOUT_S, copy_results

MAX_BODY_BYTES = 8 << 20
SAVE_PATH = "api/measurements?revision="
SECRET = b"content of a file outside the directories"
MEASUREMENTS = {"type": "FeatureCollection", "features": []}


@pytest.fixture
def output_directory(viewer_scene, tmp_path):
    return copy_results(viewer_scene, tmp_path / "out")


@pytest.fixture
def image_directory(scene_directory, tmp_path):
    return shutil.copytree(scene_directory / "images", tmp_path / "images")


@pytest.fixture
def server(start_viewer, output_directory, image_directory):
    return start_viewer(output_directory, "--photos", image_directory)


def open_tileset(server, content):
    """Returns the query that selects the tileset's files."""
    while "id" not in (status := server.post_json(f"api/tileset?content={content}", {})):
        pass
    return urlencode({"content": content, "id": status["id"]})


def plan_rerun(server, **options):
    plan = server.post_json("api/rerun/plan", {"options": options})
    return plan, shlex.split(plan["command_line"])


def wait_for_rerun(server):
    deadline = time.monotonic() + TIMEOUT_S
    while (status := server.get_json("api/rerun"))["state"] == "running":
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return status


def test_listens_only_on_loopback(server):
    rows = [
        line.split()
        for path in Path("/proc/net").glob("tcp*")
        for line in path.read_text().splitlines()[1:]
    ]
    listening_addresses = [row[1] for row in rows if row[3] == "0A"]
    port = f":{server.port:04X}"
    assert [address for address in listening_addresses if address.endswith(port)] == [
        "0100007F" + port
    ]


def test_refuses_request_without_its_token(server, start_viewer, output_directory):
    other_base_path = start_viewer(output_directory).base_path
    assert other_base_path != server.base_path
    for prefix in ("/", other_base_path, server.base_path[:-2] + "/"):
        for path in ("", "main.js", "api/results", "report.html"):
            assert server.send_request("GET", prefix + path).status == 403
        response = server.send_request("POST", prefix + SAVE_PATH, json.dumps(MEASUREMENTS))
        assert response.status == 403
    assert not (output_directory / "measurements.geojson").exists()
    assert "default-src 'none'" in server.send_request("GET", "").headers["Content-Security-Policy"]


def test_refuses_foreign_host_and_origin(server):
    def get_status(headers):
        return server.send_request("GET", "api/rerun", headers=headers).status

    port = server.port
    for host in (f"site.invalid:{port}", f"localhost.invalid:{port}", "127.0.0.1", "localhost:1"):
        assert get_status({"Host": host}) == 403
    for origin in (
        "null",
        "http://site.invalid",
        "http://127.0.0.1:1",
        f"https://127.0.0.1:{port}",
    ):
        assert get_status({"Origin": origin}) == 403
    assert get_status({"Origin": f"http://127.0.0.1:{port}"}) == 200
    assert get_status({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}) == 200


def test_refuses_oversized_and_unbounded_bodies(server):
    def get_status(headers, body=None):
        return server.send_request("POST", SAVE_PATH, body, headers).status

    assert get_status({"Content-Length": str(MAX_BODY_BYTES + 1)}) == 413
    assert get_status({"Content-Length": "-1"}) == 413
    assert get_status({"Transfer-Encoding": "chunked"}) == 411
    assert get_status({"Content-Encoding": "gzip"}) == 411
    assert get_status({}, "[" * 100_000 + "]" * 100_000) == 400
    assert get_status({}, json.dumps(MEASUREMENTS).ljust(MAX_BODY_BYTES)) == 200


def test_refuses_paths_outside_its_directories(server, output_directory, image_directory, tmp_path):
    outside_image = shutil.copy(image_directory / "0000.jpg", tmp_path / "outside.jpg")
    secret_path = tmp_path / "secret"
    secret_path.write_bytes(SECRET)
    (image_directory / "link.jpg").symlink_to(outside_image)
    (image_directory / "parent").symlink_to(tmp_path)
    for name in ("report.html", "dsm.tif", "measurements.geojson"):
        (output_directory / name).unlink(missing_ok=True)
        (output_directory / name).symlink_to(secret_path)
    tileset_query = open_tileset(server, "cloud")

    image_names = ["../outside.jpg", "%2e%2e%2foutside.jpg", quote(str(outside_image))]
    image_names += ["link.jpg", "parent/outside.jpg", "0000.jpg%00", "../missing.jpg"]
    forbidden_paths = [f"api/image?size=64&name={name}" for name in image_names]
    forbidden_paths += [f"api/tile?{tileset_query}&name={'%2e%2e/' * 4}secret"]
    forbidden_paths += ["report.html", "api/measurements", "api/raster-tile?name=dsm.tif"]
    for path in forbidden_paths:
        response = server.send_request("GET", path)
        assert (response.status, SECRET in response.body) == (403, False), path
    for path in ("../secret", "%2e%2e/secret", "%252e%252e/secret", "cloud.ply", ".relievo-run"):
        assert server.send_request("GET", path).status == 404, path
    response = server.send_request("POST", f"api/measure?kind=volume&base={tmp_path}", "{}")
    assert "is not plane, lowest, dtm or a height" in response.parse_json()["error"]
    changes = json.dumps({"options": {"gcp": "../secret"}})
    assert server.send_request("POST", "api/rerun", changes).status == 403


def test_save_keeps_files_that_it_did_not_write(server, output_directory, tmp_path):
    def save_twice():
        first = server.post_json(SAVE_PATH, MEASUREMENTS)
        return [
            first["name"],
            server.post_json(SAVE_PATH + first["revision"], MEASUREMENTS)["name"],
        ]

    assert save_twice() == ["measurements.geojson"] * 2
    (output_directory / "measurements.geojson").write_text("edited")
    (output_directory / "measurements-2.geojson").write_text("foreign")
    (output_directory / "measurements-3.geojson").symlink_to(tmp_path / "missing")
    assert save_twice() == ["measurements-4.geojson"] * 2
    assert (output_directory / "measurements.geojson").read_text() == "edited"
    assert (output_directory / "measurements-2.geojson").read_text() == "foreign"
    assert not (tmp_path / "missing").exists()
    assert server.get_json("api/measurements")["collection"] == MEASUREMENTS
    # A page that has not loaded the latest file does not replace it.
    assert save_twice() == ["measurements-5.geojson"] * 2

    # The page has loaded the edited file.
    edited_path = output_directory / "measurements-5.geojson"
    edited_path.write_text(json.dumps(MEASUREMENTS))
    revision = server.get_json("api/measurements")["revision"]
    assert server.post_json(SAVE_PATH + revision, MEASUREMENTS)["name"] == "measurements-6.geojson"


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_exits_cleanly_and_frees_its_port(server, start_viewer, output_directory, signal_number):
    server.get_json("api/results")
    assert server.stop(signal_number) == 0
    assert start_viewer(output_directory, "--port", server.port).port == server.port


def test_fails_for_used_port_and_wrong_directory(server, run_program, output_directory, tmp_path):
    for arguments in ([output_directory, "--port", server.port], [tmp_path]):
        result = run_program("relievo", "view", *arguments, check=False)
        assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize(("orientation", "quarter_turn_count"), [(1, 0), (8, 1), (3, 2), (6, 3)])
def test_serves_upright_image(server, image_directory, orientation, quarter_turn_count):
    pixels = np.kron(np.arange(6).reshape(2, 3) * 40, np.ones((16, 16))).astype(np.uint8)
    exif = Image.Exif()
    exif[0x0112] = orientation
    name = "a <b> & c.jpg"
    Image.fromarray(pixels).save(image_directory / name, exif=exif, quality=100)
    query = urlencode({"name": name, "size": 100, "upright": "true"})
    served = Image.open(io.BytesIO(server.send_request("GET", f"api/image?{query}").body))
    expected = np.rot90(pixels, quarter_turn_count)
    np.testing.assert_allclose(np.asarray(served.convert("L"), float), expected, atol=4)


def test_caches_tilesets_by_content(server, start_viewer, output_directory):
    def list_tilesets():
        return list((output_directory / "cache/viewer-cloud").glob("*/tileset.json"))

    query = open_tileset(server, "cloud")
    [tileset_path] = list_tilesets()
    write_time = tileset_path.stat().st_mtime_ns
    cloud_path = output_directory / "cloud.ply"
    os.utime(cloud_path)
    assert open_tileset(start_viewer(output_directory), "cloud") == query
    assert tileset_path.stat().st_mtime_ns == write_time

    content = bytearray(cloud_path.read_bytes())
    content[-3] ^= 1
    cloud_path.write_bytes(content)
    assert open_tileset(server, "cloud") != query
    assert len(list_tilesets()) == 1
    assert server.send_request("GET", f"api/tile?{query}&name=tileset.json").status == 409


def test_uses_temporary_directory_without_cache(
    start_viewer, output_directory, tmp_path, monkeypatch
):
    # Permissions would not stop root.
    (output_directory / "cache").write_text("not a directory")
    temporary_directory = tmp_path / "temporary"
    temporary_directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    server = start_viewer(output_directory)
    assert "root" in server.get_json(f"api/tile?{open_tileset(server, 'model')}&name=tileset.json")
    assert list(temporary_directory.iterdir())
    assert server.stop() == 0
    assert not list(temporary_directory.iterdir())


def test_rerun_keeps_the_recorded_options(server, output_directory, image_directory):
    plan, words = plan_rerun(server, roi="-1,-2,-3,1,2,3", faces=None)
    assert plan["has_all_options"]
    assert words[:4] == ["relievo", "reconstruct", str(image_directory), str(output_directory)]
    # The masks were given by a relative path within the original output directory.
    assert words[4:] == [
        "--export=ply",
        "--export=pcd",
        "--no-forest",
        f"--masks={output_directory}/mask's directory",
        "--quality=draft",
        "--roi=-1,-2,-3,1,2,3",
    ]
    for options in ({"roi": "1,2"}, {"config": "file"}, {"shard": "depth:1/2"}, {"roi": 1}):
        body = json.dumps({"options": options})
        assert server.send_request("POST", "api/rerun", body).status == 400


def test_rerun_without_recorded_command_keeps_the_frame(server, output_directory):
    (output_directory / ".relievo-command").unlink()
    plan, words = plan_rerun(server)
    assert (plan["has_all_options"], plan["error"]) == (False, None)
    assert {"--quality=draft", "--no-forest"} <= set(words)

    (output_directory / "report.json").write_text('{"survey": {"anchor": "scale bars"}}')
    assert "--scale-bars" in plan_rerun(server)[0]["error"]
    assert server.send_request("POST", "api/rerun", '{"options": {}}').status == 400


def test_rerun_is_cancelled_or_fails_without_changing_results(
    server, output_directory, image_directory
):
    cloud = (output_directory / "cloud.ply").read_bytes()
    command_path = output_directory / ".relievo-command"
    command = command_path.read_bytes()
    server.post_json("api/rerun", {"options": {"quality": "full"}})
    assert server.send_request("POST", "api/rerun", '{"options": {}}').status == 409
    server.post_json("api/rerun/cancel", {})
    assert wait_for_rerun(server)["state"] == "cancelled"

    for path in image_directory.iterdir():
        path.unlink()
    server.post_json("api/rerun", {"options": {}})
    status = wait_for_rerun(server)
    assert status["state"] == "failed"
    assert str(image_directory) in status["error"]
    assert (output_directory / "cloud.ply").read_bytes() == cloud
    assert command_path.read_bytes() == command
