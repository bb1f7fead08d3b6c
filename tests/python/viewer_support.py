"""A `relievo view` process, and its page in headless Chromium. conftest.py has the fixtures."""

import http.client
import json
import shutil
import signal
import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

TIMEOUT_S = 120


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def parse_json(self):
        return json.loads(self.body)


class ViewerServer:
    def __init__(self, program, output_directory, *arguments):
        command = [program, "view", output_directory, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        self.port = urlsplit(self.url).port
        self.base_path = urlsplit(self.url).path
        assert self.port, "relievo view printed no URL"

    def send_request(self, method, path, body=None, headers=None):
        """`path` is sent unchanged, after the token unless it starts with a slash."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        target = path if path.startswith("/") else self.base_path + path
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())

    def get_json(self, path):
        response = self.send_request("GET", path)
        assert response.status == 200, response.body
        return response.parse_json()

    def post_json(self, path, value):
        response = self.send_request("POST", path, json.dumps(value))
        assert response.status == 200, response.body
        return response.parse_json()

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        self.process.stdout.close()
        return self.process.wait(TIMEOUT_S)


def copy_results(source, destination):
    """Copies an output directory without its cache."""
    return shutil.copytree(source, destination, ignore=shutil.ignore_patterns("cache"))


def start_chromium(browser_path, driver_path, width_px=1000, height_px=640):
    options = webdriver.ChromeOptions()
    options.binary_location = browser_path
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage"):
        options.add_argument(argument)
    options.add_argument("--enable-unsafe-swiftshader")  # WebGL without a GPU.
    options.add_argument("--disable-gpu-compositing")
    # Given the driver's path, Selenium downloads nothing.
    driver = webdriver.Chrome(options, webdriver.ChromeService(driver_path))
    metrics = {"width": width_px, "height": height_px, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    return driver


class Page:
    """Selectors are CSS. Positions are in pixels from the top left of the window."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, server, tab="scene"):
        self.driver.get("about:blank")
        self.driver.get(f"{server.url}#{tab}")

    def wait_until(self, condition):
        """Returns the first true result of `condition()`."""
        return WebDriverWait(self.driver, TIMEOUT_S, 0.1).until(lambda _: condition())

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        """Waits for a matching element."""
        return self.wait_until(lambda: self.find_all(selector))[0]

    def get_text(self, selector):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        return self.driver.execute_script(script, selector)

    def click(self, selector):
        self.find(selector).click()

    def select_option(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def click_at(self, x, y):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(round(x), round(y)).click()
        actions.perform()

    def drag(self, start, end):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(round, start)).pointer_down()
        actions.pointer_action.move_to_location(*map(round, end)).pointer_up()
        actions.perform()

    def confirm_rerun(self):
        """Runs the command of the open rerun dialog, closes it, and returns the final state."""
        self.click("#rerun-start")
        state = self.find("#rerun-dialog[data-state]").get_attribute("data-state")
        self.click("#rerun-close")
        return state

    def read_console_errors(self):
        """Returns the exceptions, CSP violations and failed requests since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
