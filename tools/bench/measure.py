"""Shared helpers of the benchmark drivers: wall time, peak memory, scoring and table output."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
RELIEVO = REPOSITORY_ROOT / "build/bin/relievo"
RELIEVO_LAB = REPOSITORY_ROOT / "build/bin/relievo-lab"
SHARED_DIRECTORY = REPOSITORY_ROOT.parent / "shared"
# The scoring scripts require Debian's python3-scipy and python3-opencv.
SCORER_PYTHON = ["/usr/bin/python3", "-B"]

Command = list[str | Path]
TableRow = dict[str, str | float]


@dataclass
class ResourceUsage:
    wall_time_s: float
    peak_memory_gb: float


def measure_command(command: Command, working_directory: Path) -> ResourceUsage:
    """Runs `command` in `working_directory`, appending its output to log.txt there."""
    log_path = working_directory / "log.txt"
    with log_path.open("a") as log:
        start_time_s = time.perf_counter()
        process = subprocess.Popen(command, cwd=working_directory, stdout=log, stderr=log)
        _, wait_status, usage = os.wait4(process.pid, 0)
        wall_time_s = time.perf_counter() - start_time_s
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} failed with exit code {process.returncode}; see {log_path}")
    return ResourceUsage(wall_time_s, usage.ru_maxrss * 1024 / 1e9)


def get_command_output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compute_scores(
    tools_directory: Path, scoring_mode: str, result_path: Path, ground_truth_path: Path
) -> dict[str, float]:
    """Runs `tools_directory`/score.py in `scoring_mode` and returns its metrics."""
    arguments: Command = [scoring_mode, result_path, ground_truth_path]
    output = get_command_output([*SCORER_PYTHON, tools_directory / "score.py", *arguments])
    return dict(json.loads(output))


def print_table(rows: list[TableRow]) -> None:
    """Prints `rows` as a Markdown table for docs/benchmarks.md."""

    def format_cell(value: str | float) -> str:
        if isinstance(value, str):
            return value
        return f"{value:,.0f}" if value >= 1000 else f"{value:.2f}"

    columns = list(dict.fromkeys(name for row in rows for name in row))
    print("| " + " | ".join(columns) + " |")
    print("|" + "---|" * len(columns))
    for row in rows:
        print("| " + " | ".join(format_cell(row.get(name, "")) for name in columns) + " |")
