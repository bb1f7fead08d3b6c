"""Exercises an installed wheel; see check-wheel."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import relievo

package_directory = Path(relievo.__file__).resolve().parent
assert package_directory.is_relative_to(Path(sys.prefix).resolve())
license_names = ("licenses/libgdal32.txt", "licenses/openvino/LICENSE")
for name in ("py.typed", "_core.pyi", "share/proj/proj.db", *license_names):
    assert (package_directory / name).exists(), name

assert relievo.demo("demo", quality="draft").textured_face_count > 0
assert relievo.reconstruct("survey/images", "python", quality="draft", skip="mesh").map_paths
flags = ["--quality", "draft", "--skip", "mesh"]
program = Path(sys.prefix, "bin/relievo")
subprocess.run([program, "reconstruct", "survey/images", "program", *flags], check=True)
assert Path("program/dsm.tif").read_bytes() == Path("python/dsm.tif").read_bytes()

texture = np.random.default_rng(0).integers(0, 256, (64, 128), np.uint8)
result = relievo.compute_disparity(texture, np.roll(texture, -5, axis=1), refine="learned")
assert abs(np.median(result.disparity) - 5) < 0.5
left, right = sorted(Path("survey/images").iterdir())[:2]
subprocess.run([program, "stereo", left, right, "-o", "d.pfm", "--refine", "learned"], check=True)

# On the build machine, a missing library would be taken from the system.
library_paths = re.findall(r"/\S*(?:gdal|proj|tbb|ceres)\S*", Path("/proc/self/maps").read_text())
assert library_paths and all(Path(path).is_relative_to(package_directory) for path in library_paths)
