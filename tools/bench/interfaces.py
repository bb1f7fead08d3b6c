#!/usr/bin/env python3
"""Compares the times of the command line, the C++ library and Python, and checks their bytes."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

from measure import (
    RELIEVO,
    REPOSITORY_ROOT,
    Command,
    TableRow,
    get_command_output,
    measure_command,
    print_table,
)

sys.path.insert(0, str(REPOSITORY_ROOT / "build/python"))
os.environ["PYTHONPATH"] = sys.path[0]

import relievo  # noqa: E402

PYTHON_JOB = """
import relievo, sys, time
start_time_s = time.perf_counter()
relievo.reconstruct(*sys.argv[1:3], cameras=sys.argv[3])
print(time.perf_counter() - start_time_s)
"""


def measure_jobs(images: Path, cameras: Path, repetition_count: int) -> list[TableRow]:
    commands: dict[str, Command] = {
        "Command line": [RELIEVO, "reconstruct", images, "output", "--cameras", cameras],
        "C++": [RELIEVO.with_name("relievo-example"), images, "output", cameras],
        "Python process": [sys.executable, "-c", PYTHON_JOB, images, "output", cameras],
    }
    times_s: dict[str, list[float]] = {name: [] for name in [*commands, "Python call"]}
    results = set()
    for _ in range(repetition_count):  # Interleaved, since the machine's speed drifts.
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as directory_name:
                directory = Path(directory_name)
                times_s[name].append(measure_command(command, directory).wall_time_s)
                if name == "Python process":
                    last_line = (directory / "log.txt").read_text().splitlines()[-1]
                    times_s["Python call"].append(float(last_line))
                paths = [directory / "output/cloud.ply", directory / "output/model.glb"]
                results.add(tuple(path.read_bytes() for path in paths))
    if len(results) > 1:
        raise SystemExit("the results differ")
    return [
        {"Interface": name, "Minimum, s": min(times), "Median, s": statistics.median(times)}
        for name, times in times_s.items()
    ]


def measure_pair(left_path: Path, right_path: Path, repetition_count: int) -> list[TableRow]:
    left, right = relievo.read_image(left_path), relievo.read_image(right_path)
    engine_times_ms, call_times_s = [], []
    with tempfile.TemporaryDirectory() as directory:
        command: Command = [RELIEVO, "stereo", left_path, right_path, "-o", f"{directory}/d.pfm"]
        for _ in range(repetition_count):
            output = get_command_output([*command, "--max-disparity=127", "--repeat=20", "--json"])
            engine_times_ms.append(json.loads(output)["match_ms"])
            call_times_s += timeit.repeat(
                lambda: relievo.compute_disparity(left, right, max_disparity=127),
                number=1,
                repeat=20,
            )
    return [{"MatchPair, ms": min(engine_times_ms), "Python, ms": 1000 * min(call_times_s)}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["job", "pair"])
    parser.add_argument("paths", nargs=2, type=Path, help="IMAGES CAMERAS, or LEFT RIGHT")
    parser.add_argument("--repetitions", type=int, default=11)
    arguments = parser.parse_args()
    measure = measure_jobs if arguments.mode == "job" else measure_pair
    first_path, second_path = (path.resolve() for path in arguments.paths)
    print_table(measure(first_path, second_path, arguments.repetitions))


if __name__ == "__main__":
    main()
