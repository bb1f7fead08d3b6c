#!/usr/bin/env python3
"""Compares the estimate of `relievo check` with a run, and prints the time of each stage.

Usage: estimates.py IMAGES [FLAG]...
"""

import json
import sys
import tempfile
from pathlib import Path

from measure import RELIEVO, TableRow, get_command_output, measure_command, print_table


def main() -> None:
    images, flags = Path(sys.argv[1]).resolve(), sys.argv[2:]
    check = json.loads(get_command_output([RELIEVO, "check", images, *flags, "--json"]))
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        usage = measure_command([RELIEVO, "reconstruct", images, "output", *flags], directory)
        report = json.loads((directory / "output/report.json").read_bytes())
        disk_bytes = sum(path.stat().st_size for path in directory.rglob("*"))
    estimate = check["estimate"]
    print_table(
        [
            {"": "Time, s", "Estimated": estimate["duration_s"], "Measured": usage.wall_time_s},
            {
                "": "Memory, GB",
                "Estimated": estimate["memory_bytes"] / 1e9,
                "Measured": usage.peak_memory_gb,
            },
            {
                "": "Disk, GB",
                "Estimated": estimate["disk_bytes"] / 1e9,
                "Measured": disk_bytes / 1e9,
            },
        ]
    )
    stage_times: TableRow = {stage["name"]: stage["duration_s"] for stage in report["stages"]}
    print()
    print_table([stage_times])


if __name__ == "__main__":
    main()
