"""The training loop. A step's data and random numbers depend only on the seed and its index."""

import collections
import dataclasses
import functools
import itertools
import json
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from relievo.training.data import DataSource, Sample
from relievo.training.networks.estimate import (
    Estimate,
    Estimator,
    compute_masked_mean,
    find_discontinuities,
)
from relievo.training.tasks import Batch, Task

CHECKPOINT_INTERVAL_S = 60
VALIDATION_SAMPLE_COUNT = 128
WARMUP_FRACTION = 0.02


@dataclasses.dataclass(frozen=True)
class Schedule:
    step_count: int
    batch_size: int
    learning_rate: float
    pool_size: int  # Batches are drawn from this many of the latest samples.
    new_samples_per_step: float
    worker_count: int
    # If the steps would take longer, the learning rate follows the time instead.
    time_limit_s: float = float("inf")


class SampleDataset(Dataset[Sample]):
    def __init__(self, load_sample: Callable[[int], Sample]) -> None:
        self.load_sample = load_sample

    def __getitem__(self, index: int) -> Sample:
        return self.load_sample(index)


def stream_samples(
    task: Task, source: DataSource, indices: Iterable[int], worker_count: int
) -> Iterator[Sample]:
    loader = DataLoader(
        SampleDataset(functools.partial(task.load_sample, source)),
        batch_size=None,
        sampler=indices,
        num_workers=worker_count,
        prefetch_factor=8 if worker_count else None,
        multiprocessing_context="spawn" if worker_count else None,  # CUDA cannot be forked.
        pin_memory=source.device.type == "cuda",
    )
    for sample in loader:
        yield {key: value.to(source.device, non_blocking=True) for key, value in sample.items()}


def run_network(network: Estimator, batch: Batch) -> Estimate:
    with torch.autocast("cuda", torch.bfloat16, enabled=batch["truth"].is_cuda):
        return network.estimate(*(batch[name] for name in network.input_names))


@torch.no_grad()
def validate(network: Estimator, task: Task, samples: list[Sample]) -> dict[str, float]:
    """Returns the percentage of errors over 1, in all pixels and near discontinuities."""
    network.eval()
    rates = collections.defaultdict(list)
    for index in range(0, len(samples), 8):
        torch.manual_seed(index)
        random = np.random.default_rng(index)
        batch = task.make_batch(samples[index : index + 8], task.crop_size, random)
        truth = batch["truth"]
        values = {"bad1": run_network(network, batch).value}
        if "disparity" in batch:
            values["input_bad1"] = batch["disparity"]
        masks = {"": truth.isfinite(), "_edges": truth.isfinite() & find_discontinuities(truth, 3)}
        for (name, value), (suffix, mask) in itertools.product(values.items(), masks.items()):
            rates[name + suffix].append(compute_masked_mean((value - truth).abs() > 1, mask))
    network.train()
    return {name: round(100 * float(torch.stack(rates[name]).mean()), 2) for name in rates}


def compute_learning_rate_factor(progress: float) -> float:
    return min(progress / WARMUP_FRACTION + 0.01, 1, 1.4 * (1 - progress))


def train(
    network: Estimator, task: Task, source: DataSource, schedule: Schedule, checkpoint_path: Path
) -> None:
    """Trains `network`, resuming from `checkpoint_path` if it exists. Prints progress as JSON."""
    start_time = time.monotonic()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # See `disable_autocast`.
    network.to(source.device).train()
    if source.device.type == "cuda":  # Tensor cores need this layout; the CPU is slower with it.
        for parameter in network.parameters():
            layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(parameter.dim())
            parameter.data = parameter.data.to(memory_format=layout or torch.contiguous_format)
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    step, previous_duration_s = 0, 0.0
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path, map_location=source.device)
        network.load_state_dict(checkpoint["network"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        step, previous_duration_s = checkpoint["step"], checkpoint["duration_s"]

    def get_duration_s() -> float:
        return previous_duration_s + time.monotonic() - start_time

    def get_first_index() -> int:
        return int(step * schedule.new_samples_per_step)

    def save_checkpoint() -> None:
        state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
        temporary_path = checkpoint_path.with_suffix(".partial")
        torch.save(state | {"step": step, "duration_s": get_duration_s()}, temporary_path)
        temporary_path.replace(checkpoint_path)
        errors = {"rendered": validate(network, task, validation_samples[1::2])}
        if task.uses_real_pairs and source.pair_directory:
            errors["real"] = validate(network, task, validation_samples[::2])
        print(json.dumps({"step": step, "seconds": round(get_duration_s())} | errors), flush=True)

    validation_count = min(VALIDATION_SAMPLE_COUNT, 2 * schedule.pool_size)
    end_index = get_first_index()
    indices = itertools.chain(range(-validation_count, 0), itertools.count(end_index))
    stream = stream_samples(task, source, indices, schedule.worker_count)
    validation_samples = list(itertools.islice(stream, validation_count))
    pool: collections.deque[Sample] = collections.deque(maxlen=schedule.pool_size)
    checkpoint_time = time.monotonic()
    while True:
        progress = max(step / schedule.step_count, get_duration_s() / schedule.time_limit_s)
        if progress >= 1:
            break
        new_count = get_first_index() + schedule.pool_size - end_index
        pool.extend(itertools.islice(stream, new_count))
        end_index += new_count
        random = np.random.default_rng([source.seed, step])
        torch.manual_seed(int(random.integers(2**62)))
        samples = [pool[i] for i in random.integers(len(pool), size=schedule.batch_size)]
        batch = task.make_batch(samples, task.crop_size, random)
        optimizer.zero_grad()
        torch.autograd.backward(network.compute_loss(run_network(network, batch), batch["truth"]))
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        for group in optimizer.param_groups:
            group["lr"] = schedule.learning_rate * compute_learning_rate_factor(progress)
        optimizer.step()
        step += 1
        if time.monotonic() - checkpoint_time > CHECKPOINT_INTERVAL_S:
            save_checkpoint()
            checkpoint_time = time.monotonic()
    save_checkpoint()
