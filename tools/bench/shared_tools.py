"""The modules of ../shared/tools, which require Debian's python3-opencv and python3-scipy."""

import importlib
import sys
from typing import Any

from measure import SHARED_DIRECTORY

sys.dont_write_bytecode = True
sys.path.append(str(SHARED_DIRECTORY / "tools"))
score = importlib.import_module("score")
fixtures = importlib.import_module("acceptance.fixtures")
measurements = importlib.import_module("acceptance.measurements")
rendering = importlib.import_module("acceptance.rendering")

Array = Any
View = Any  # score.View: a cam_from_world pose.
