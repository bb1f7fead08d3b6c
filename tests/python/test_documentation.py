import inspect
import re
import subprocess
import sys
from pathlib import Path

import relievo

ROOT = Path(__file__).parents[2]


def test_tutorial_runs(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    assert blocks
    (tmp_path / "tutorial.py").write_text("\n".join(blocks))
    subprocess.run([sys.executable, "tutorial.py"], cwd=tmp_path, check=True)


def test_generated_stubs_are_current(build_directory, tmp_path):
    script = ROOT / "python/generate_stubs.py"
    subprocess.run([sys.executable, script, build_directory, tmp_path], check=True)
    for name in ("options.py", "_core.pyi"):
        assert (tmp_path / name).read_text() == (ROOT / "python/relievo" / name).read_text()


def test_public_names_have_docstrings_and_are_in_manual():
    manual = (ROOT / "docs/python.md").read_text()
    for name in relievo.__all__:
        assert inspect.getdoc(getattr(relievo, name)), name
        assert re.search(rf"\b{name}\b", manual), name
