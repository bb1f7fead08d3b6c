#!/usr/bin/env python3
"""Measures the time to the first view of `relievo view`, and the peak memory of its server.

Each pass starts the server, and opens the model, the cloud, an image and the map in headless
Chromium. The first pass has no cached levels of detail. Run it with build/venv/bin/python.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from measure import RELIEVO, TableRow, print_table
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

TIMEOUT_S = 900
IDLE_INTERVAL_S = 3
FIRST_VIEW_CONDITION = "performance.getEntriesByName('first-view').length > 0"
LAYER_LOADED_CONDITION = "document.querySelector('#view-scene .status').textContent === ''"
# Reading a pixel waits until the frame has been rendered.
FINISH_FRAME_SCRIPT = """
const gl = document.querySelector('#view-scene canvas').getContext('webgl2');
gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
"""
SELECT_CAMERA_SCRIPT = """
const list = document.querySelector('.camera-list');
list.selectedIndex = 1;
list.dispatchEvent(new Event('change'));
"""


def start_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "enable-unsafe-swiftshader", "window-size=1280,800"):
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver"))


def wait_until(browser: webdriver.Chrome, condition: str, poll_interval_s: float = 0.5) -> None:
    WebDriverWait(browser, TIMEOUT_S, poll_interval_s).until(
        lambda _: browser.execute_script(f"return Boolean({condition})")
    )


def click_if_enabled(browser: webdriver.Chrome, element_id: str) -> bool:
    element = browser.find_element(By.ID, element_id)
    is_available = element.is_displayed() and element.is_enabled()
    if is_available:
        element.click()
    return is_available


def read_peak_memory_mb(process_id: int) -> float:
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def measure_pass(browser: webdriver.Chrome, program: Path, output_directory: Path) -> TableRow:
    # Otherwise the browser's start-up, or the write-back of the previous pass, shares the cores.
    os.sync()
    time.sleep(IDLE_INTERVAL_S)
    start_time_s = time.perf_counter()
    server = subprocess.Popen([program, "view", output_directory], stdout=subprocess.PIPE)
    try:
        assert server.stdout is not None
        browser.get(server.stdout.readline().decode().strip())
        wait_until(browser, FIRST_VIEW_CONDITION, poll_interval_s=0.05)
        browser.execute_script(FINISH_FRAME_SCRIPT)
        row: TableRow = {"first view (s)": time.perf_counter() - start_time_s}
        wait_until(browser, LAYER_LOADED_CONDITION)
        row["full detail (s)"] = time.perf_counter() - start_time_s

        start_time_s = time.perf_counter()
        if click_if_enabled(browser, "layer-cloud"):
            wait_until(browser, LAYER_LOADED_CONDITION)
            row["cloud (s)"] = time.perf_counter() - start_time_s
        browser.execute_script(SELECT_CAMERA_SCRIPT)
        wait_until(browser, "document.querySelector('.camera-card :is(img, .callout)')")
        if click_if_enabled(browser, "tab-map"):
            wait_until(browser, "document.querySelector('#view-map [aria-busy=false]')")
        return row | {"server peak memory (MB)": read_peak_memory_mb(server.pid)}
    finally:
        browser.get("about:blank")
        server.terminate()
        server.wait()


def link_or_copy(source: str, destination: str) -> None:
    """Links the results, which are large. The viewer modifies none of them."""
    if Path(source).name.startswith("."):
        shutil.copy2(source, destination)
    else:
        Path(destination).hardlink_to(source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "output_directory", metavar="OUT", type=Path, help="output directory of relievo reconstruct"
    )
    parser.add_argument("--program", type=Path, default=RELIEVO, help="the relievo executable")
    args = parser.parse_args()
    source = args.output_directory.resolve()
    with tempfile.TemporaryDirectory(dir=source.parent) as directory, start_browser() as browser:
        copy = Path(directory) / source.name
        shutil.copytree(
            source, copy, ignore=shutil.ignore_patterns("cache"), copy_function=link_or_copy
        )
        rows: list[TableRow] = [
            {"pass": name, **measure_pass(browser, args.program, copy)}
            for name in ("first", "cached")
        ]
    print_table(rows)


if __name__ == "__main__":
    main()
