import dataclasses
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

import relievo

torch = pytest.importorskip("torch")

from relievo.training import data, export, trainer  # noqa: E402
from relievo.training.__main__ import main  # noqa: E402
from relievo.training.networks.layers import locate_peak  # noqa: E402
from relievo.training.networks.mvsnet import warp_features  # noqa: E402
from relievo.training.rendering.captures import capture_pair, capture_views  # noqa: E402
from relievo.training.rendering.rasterizer import rasterize  # noqa: E402
from relievo.training.rendering.scene import Scene  # noqa: E402
from relievo.training.tasks import TASKS  # noqa: E402

torch.set_num_threads(1)  # Its threads spin, which is slow beside other processes.

WEIGHTS_DIRECTORY = Path(__file__).parents[2] / "nn/weights"
ONNX_TASK_NAMES = [name for name, task in TASKS.items() if task.file_name.endswith(".onnx")]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    directory = tmp_path_factory.mktemp("assets")
    trimesh.creation.icosphere().export(directory / "sphere.obj")
    noise = np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8)
    Image.fromarray(noise).resize((256, 256)).save(directory / "noise.png")
    paths = [str(directory / name) for name in ("assets.zip", "sphere.obj", "noise.png")]
    main(["assets", "-o", paths[0], "--meshes", paths[1], "--images", paths[2]])
    return data.DataSource(Path(paths[0]), None, None, 100, 0, torch.device("cpu"))


@pytest.fixture(autouse=True)
def use_small_images(monkeypatch):
    monkeypatch.setattr(data, "PAIR_SIZE", (192, 64))
    monkeypatch.setattr(data, "VIEW_SIZE", (192, 64))


def make_batch(source, name):
    task = TASKS[name]
    torch.manual_seed(0)
    return task.make_batch([task.load_sample(source, 1)], (64, 160), np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(5))
def test_rasterizer_equals_ray_casting(seed):
    # Some of the triangles cross the camera plane.
    triangles = np.random.default_rng(seed).normal([40, 30, 2], [60, 50, 2], (30, 3, 3))
    x, y = np.meshgrid(np.arange(40), np.arange(30))
    weights = np.linalg.inv(triangles.transpose(0, 2, 1)) @ [x.ravel(), y.ravel(), np.ones(x.size)]
    expected = np.where((weights >= 0).all(1), weights.sum(1), 0)
    fragments = rasterize(torch.tensor(triangles), 40, 30)
    np.testing.assert_allclose(fragments.inverse_depth.flatten(), expected.max(0), rtol=1e-5)
    np.testing.assert_array_equal(fragments.triangle_indices.flatten(), expected.argmax(0))


def compute_warp_errors(images, projections, labels):
    """Returns the photometric errors at the true labels minus 1/2, plus 0 and plus 1/2."""
    hypotheses = labels + torch.tensor([-0.5, 0, 0.5]).view(3, 1, 1)
    hypotheses = hypotheses.nan_to_num(1e9).expand(len(projections), -1, -1, -1)
    warped = warp_features(images[1:].float(), projections, hypotheses, 1)
    return (warped - images[0].unsqueeze(1)).abs().clamp(max=10).mean((0, 1, 3, 4))


def test_rendered_images_match_at_the_true_labels(source):
    pair_errors, view_errors = 0, 0
    rectified_projection = torch.tensor([[[1.0, 0, 0, -1], [0, 1, 0, 0], [0, 0, 1, 0]]])
    for seed in range(4):
        random = np.random.default_rng(seed)
        scene = Scene(source.library, random, 160, 96)
        pair, views = capture_pair(scene, random), capture_views(scene, random, 1)
        disparity = pair["disparities"][0].float()
        pair_errors += compute_warp_errors(pair["images"], rectified_projection, disparity)
        view_errors += compute_warp_errors(views["images"], views["projections"], views["labels"])
    assert pair_errors.argmin() == 1
    assert view_errors.argmin() == 1


def test_peak_location_ignores_a_second_mode():
    probabilities = torch.tensor([0, 0.3, 0.3, 0, 0, 0, 0, 0.2, 0.2]).view(1, -1, 1, 1)
    index, mass = locate_peak(probabilities.log(), radius=2)
    assert (float(index), float(mass)) == pytest.approx((1.5, 0.6))


@pytest.mark.parametrize("name", TASKS)
def test_loss_reaches_every_trained_parameter(source, name):
    batch = make_batch(source, name)
    network = TASKS[name].create_network().train()
    network.compute_loss(trainer.run_network(network, batch), batch["truth"]).backward()
    for parameter_name, parameter in network.named_parameters():
        if parameter.requires_grad:
            assert parameter.grad.isfinite().all(), parameter_name


@pytest.mark.parametrize("name", ONNX_TASK_NAMES)
def test_runtime_output_equals_pytorch_output(source, name):
    path = WEIGHTS_DIRECTORY / TASKS[name].file_name
    assert path.stat().st_size <= 5_000_000
    network = TASKS[name].create_network().eval()
    export.import_weights(network, path)
    batch = make_batch(source, name)
    inputs = {key: batch[key].contiguous() for key in network.input_names}
    for key in inputs.keys() & {"sources", "projections"}:
        inputs[key] = inputs[key][[0, 1, 2, 0]]
    arrays = {key: value.numpy() for key, value in inputs.items()}
    outputs = relievo._core.run_model(str(path), arrays, list(network.output_names))
    with torch.no_grad():
        expected_outputs = network(*inputs.values())
    for output, expected in zip(outputs, expected_outputs, strict=True):
        # Rounding can select the other of two equally probable modes.
        assert np.mean(np.abs(output - expected.numpy()) <= 0.01) >= 0.999


def test_interrupted_training_resumes_to_the_same_weights(source, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_S", 0)
    task = dataclasses.replace(TASKS["accurate-cost"], crop_size=(8, 128))
    schedule = trainer.Schedule(3, 1, 1e-3, pool_size=1, new_samples_per_step=1, worker_count=0)

    def load_sample_or_interrupt(source, index):
        if index == 2:
            raise KeyboardInterrupt
        return task.load_sample(source, index)

    def run_training(task, checkpoint_name):
        torch.manual_seed(0)
        network = task.create_network()
        trainer.train(network, task, source, schedule, tmp_path / checkpoint_name)
        return network.state_dict()

    with pytest.raises(KeyboardInterrupt):
        run_training(dataclasses.replace(task, load_sample=load_sample_or_interrupt), "resumed")
    assert torch.load(tmp_path / "resumed")["step"] == 2
    torch.testing.assert_close(
        run_training(task, "resumed"), run_training(task, "uninterrupted"), rtol=0, atol=0
    )


def test_training_does_not_overwrite_another_model(source, tmp_path):
    (tmp_path / "gcnet.onnx").write_text("user data")
    with pytest.raises(SystemExit, match="gcnet.onnx exists"):
        main(["gcnet", "-o", str(tmp_path), "--assets", str(source.assets_path)])
    assert (tmp_path / "gcnet.onnx").read_text() == "user data"
