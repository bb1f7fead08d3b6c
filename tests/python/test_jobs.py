import io
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import PIL.Image
import pytest
import tqdm

import relievo

RESULT_NAMES = ["sparse/0/images.bin", "cloud.ply", "mesh.ply", "model.glb"]


def assert_equal_results(directory, expected_directory):
    for name in RESULT_NAMES:
        assert (directory / name).read_bytes() == (expected_directory / name).read_bytes(), name


@pytest.fixture
def cached_directory(reconstruction, tmp_path):
    return shutil.copytree(reconstruction.output_directory, tmp_path / "output")


def test_command_line_gives_same_bytes_and_summary(
    reconstruction, scene_directory, run_program, tmp_path
):
    process = run_program("relievo", "reconstruct", scene_directory / "images", tmp_path, "--json")
    assert_equal_results(tmp_path, reconstruction.output_directory)
    *events, summary = map(json.loads, process.stdout.splitlines())
    assert summary["type"] == "summary"
    assert summary["point_count"] == reconstruction.point_count
    assert summary["verdict"] == reconstruction.read_report()["verdict"]
    assert summary["verdict"]["level"] == reconstruction.verdict.level
    finished_stages = {event["stage"] for event in events if event["type"] == "stage_finished"}
    assert finished_stages >= {"features", "depth", "texture"}
    assert sum("; expect about" in event.get("message", "") for event in events) == 1


def test_command_line_prints_error_as_json(run_program, tmp_path):
    process = run_program("relievo", "reconstruct", tmp_path / "a", tmp_path, "--json", check=False)
    assert process.returncode == 1
    assert json.loads(process.stdout.splitlines()[-1])["type"] == "error"


def test_result_describes_files(reconstruction):
    assert reconstruction.registered_image_count == len(reconstruction.read_model().images) == 4
    assert reconstruction.point_count == len(reconstruction.read_cloud())
    assert reconstruction.face_count == len(reconstruction.read_mesh().faces)


def test_cached_run_reports_progress_on_calling_thread_without_estimate(
    scene_directory, cached_directory
):
    events, threads = [], set()

    def record_event(event):
        events.append(event)
        threads.add(threading.current_thread())

    relievo.reconstruct(scene_directory / "images", cached_directory, progress=record_event)
    assert threads == {threading.current_thread()}
    last_depth_event = [event for event in events if event.stage == "depth"][-1]
    assert last_depth_event.type == "stage_finished"
    assert last_depth_event.cached_task_count == last_depth_event.task_count == 4
    assert not any("expect" in event.message for event in events)


def test_progress_goes_to_tqdm(scene_directory, cached_directory, capsys):
    stream = io.StringIO()
    with tqdm.tqdm(file=stream) as bar:
        relievo.reconstruct(scene_directory / "images", cached_directory, progress=bar)
    assert "depth" in stream.getvalue()
    relievo.reconstruct(scene_directory / "images", cached_directory, progress=True)
    assert "depth" in capsys.readouterr().err


def test_keyword_arguments_take_effect(scene_directory, tmp_path):
    result = relievo.reconstruct(
        scene_directory / "images",
        tmp_path,
        cameras=scene_directory / "truth",
        quality="draft",
        skip="texture",
        faces=500,
        roi=(-2, -2, -1, 2, 2, 3),
        export=["stl", "pcd"],
        forest=False,
        memory="2G",
        threads=1,
        gcp=None,
    )
    assert 0 < result.face_count <= 500
    assert abs(result.read_cloud().positions[:, :2]).max() <= 2
    assert {path.name for path in (tmp_path / "export").iterdir()} >= {"mesh.stl", "cloud.pcd"}
    assert not (tmp_path / "model.glb").exists()


def test_sigint_cancels_run_and_next_call_resumes(reconstruction, scene_directory, tmp_path):
    def interrupt_depth_stage(event):
        if event.stage == "depth" and event.type == "stage_started":
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        relievo.reconstruct(scene_directory / "images", tmp_path, progress=interrupt_depth_stage)
    assert not (tmp_path / "report.json").exists()
    events = []
    relievo.reconstruct(scene_directory / "images", tmp_path, progress=events.append)
    assert_equal_results(tmp_path, reconstruction.output_directory)
    assert any(event.stage == "features" and event.cached_task_count == 4 for event in events)
    assert any("from the depth stage on" in event.message for event in events)


def test_exception_of_callback_cancels_run(scene_directory, tmp_path):
    with pytest.raises(ZeroDivisionError):
        relievo.reconstruct(scene_directory / "images", tmp_path, progress=lambda event: 1 / 0)
    assert not (tmp_path / "cloud.ply").exists()


def test_gil_is_released(renderings):
    # With this interval, a thread keeps the GIL until it releases it.
    previous_interval_s = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    results = []
    thread = threading.Thread(
        target=lambda: results.append(relievo.extract_features(renderings[0].pixels))
    )
    try:
        thread.start()
        functions = set()
        while thread.is_alive():
            frame = sys._current_frames().get(thread.ident)
            functions.add(frame and frame.f_code.co_name)
            thread.join(0.001)
    finally:
        sys.setswitchinterval(previous_interval_s)
    assert "_extract_features" in functions
    assert len(results[0].keypoints) > 0


def test_interpreter_exits_cleanly_during_call_on_daemon_thread(scene_directory, tmp_path):
    script = """
import relievo, sys, threading
started = threading.Event()
options = {"progress": lambda event: event.stage == "matching" and started.set()}
threading.Thread(target=relievo.reconstruct, args=sys.argv[1:], kwargs=options, daemon=True).start()
started.wait()
"""
    command = [sys.executable, "-c", script, scene_directory / "images", tmp_path]
    assert subprocess.run(command, timeout=600).returncode == 0


def test_check_returns_typed_result(scene_directory):
    result = relievo.check(scene_directory / "images", memory=100_000_000)
    assert result.image_count == 4
    assert (result.cameras[0].long_side_px, result.cameras[0].short_side_px) == (400, 300)
    assert [(problem.code, problem.level) for problem in result.problems] == [
        ("insufficient_memory", "error")
    ]
    assert result.estimate.duration_s > 0


def test_export_writes_file(reconstruction, tmp_path):
    path = relievo.export(reconstruction.output_directory, "stl", tmp_path / "mesh.stl")
    assert path.stat().st_size == 84 + 50 * reconstruction.face_count


def test_measure_returns_same_list_as_program(reconstruction, run_program, tmp_path):
    cloud = reconstruction.read_cloud()
    ground_positions = cloud.positions[cloud.normals[:, 2] > 0.9]
    x, y, height = ground_positions[len(ground_positions) // 2].tolist()
    line = {"type": "LineString", "coordinates": [[x, y], [x + 1, y]]}
    (tmp_path / "line.geojson").write_text(json.dumps(line))
    arguments = reconstruction.output_directory, "profile"
    profiles = relievo.measure(*arguments, line, base=height, spacing=0.25)
    assert [sample["distance_m"] for sample in profiles[0]["samples"]] == [0, 0.25, 0.5, 0.75, 1]
    flags = [f"--base={height:+}", "--spacing", 0.25, "--json"]
    output = run_program("relievo", "measure", *arguments, tmp_path / "line.geojson", *flags)
    assert json.loads(output.stdout) == profiles


def test_bands_stacks_rgb_and_nir_pair(renderings, tmp_path):
    (tmp_path / "captures").mkdir()
    pixels = renderings[0].pixels
    PIL.Image.fromarray(pixels).save(tmp_path / "captures/a_rgb.png")
    PIL.Image.fromarray(255 - pixels[..., 1]).save(tmp_path / "captures/a_nir.png")
    result = relievo.bands(tmp_path / "captures", tmp_path / "output", panel=None)
    assert result.stack_count == len(list(result.output_directory.glob("*.tif"))) == 1


def test_error_names_path_that_is_not_utf8(tmp_path):
    with pytest.raises(relievo.ProcessingError, match="caf"):
        relievo.reconstruct(tmp_path / os.fsdecode(b"caf\xe9"), tmp_path / "output")
