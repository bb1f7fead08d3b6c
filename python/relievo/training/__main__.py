"""The command line: `python -m relievo.training`."""

import argparse
import os
import sys
from pathlib import Path

try:
    import torch

    from relievo.training.data import DataSource
    from relievo.training.export import export_network, import_weights
    from relievo.training.rendering.assets import write_assets
    from relievo.training.tasks import TASKS
    from relievo.training.trainer import Schedule, train
except ModuleNotFoundError as error:
    sys.exit(f"{error}; in a checkout, run: pip install '.[training]'")


def parse_positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, but is {text}")
    return int(text)


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m relievo.training")
    commands = parser.add_subparsers(dest="command", required=True)
    assets = commands.add_parser("assets", help="pack textures and scanned objects for rendering")
    assets.add_argument("-o", "--output", type=Path, required=True, help="the new archive")
    assets.add_argument("--meshes", type=Path, nargs="+", required=True, metavar="FILE")
    assets.add_argument("--images", type=Path, nargs="+", required=True, metavar="FILE")
    for name, task in TASKS.items():
        command = commands.add_parser(
            name, help="train this network", formatter_class=argparse.ArgumentDefaultsHelpFormatter
        )
        add = command.add_argument
        add("-o", "--output", type=Path, required=True, help="for the checkpoint and the model")
        add("--assets", type=Path, required=True, help="an archive from the command `assets`")
        add("--pairs", type=Path, help="a directory of Middlebury 2005 and 2006 scenes")
        add("--initial-weights", type=Path, required=name == "ddl", help="a model to start from")
        add("--seed", type=int, default=0, help="of the scenes and the initial weights")
        add("--steps", type=parse_positive, default=task.step_count, help="number of batches")
        add("--time-limit", type=float, default="inf", help="compresses the schedule; seconds")
        add("--batch-size", type=parse_positive, default=task.batch_size, help="crops per step")
        add("--learning-rate", type=float, default=0.003, help="the maximum")
        add("--pool-size", type=parse_positive, default=1000, help="samples in device memory")
        add("--new-samples", type=float, default=1, help="samples replaced per step")
        add("--scenes", type=parse_positive, default=sys.maxsize, help="scenes repeat after this")
        add("--cache", type=Path, help="a directory that keeps the rendered scenes")
        add("--workers", type=int, default=min(os.cpu_count() or 1, 9) - 1, help="processes")
    return parser


def run_training(args: argparse.Namespace) -> None:
    task = TASKS[args.command]
    for directory in filter(None, (args.output, args.cache)):
        directory.mkdir(parents=True, exist_ok=True)
    model_path = args.output / task.file_name
    checkpoint_path = model_path.with_suffix(".checkpoint")
    if model_path.exists() and not checkpoint_path.exists():
        raise ValueError(f"{model_path} exists, and is not the result of training here")
    args.assets.stat()  # Otherwise the error would come from a worker, with its stack trace.
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    source = DataSource(args.assets, args.pairs, args.cache, args.scenes, args.seed, device)
    schedule = Schedule(
        step_count=args.steps,
        batch_size=args.batch_size,
        learning_rate=args.learning_rate,
        pool_size=args.pool_size,
        new_samples_per_step=args.new_samples,
        worker_count=args.workers,
        time_limit_s=args.time_limit,
    )
    torch.manual_seed(args.seed)
    network = task.create_network()
    if args.initial_weights:
        import_weights(network, args.initial_weights)
    train(network, task, source, schedule, checkpoint_path)
    export_network(network, model_path)


def main(arguments: list[str] | None = None) -> None:
    args = create_parser().parse_args(arguments)
    try:
        if args.command == "assets":
            write_assets(args.output, args.meshes, args.images)
        else:
            run_training(args)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
