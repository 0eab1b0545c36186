"""An outside package, made of the two guides' code, adds a problem and a trainer with no edit to ours."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT, examples

PROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "my-package"
version = "1"

[tool.setuptools.package-data]
"*" = ["*.yaml"]
"""


@pytest.fixture
def pentathlon(tmp_path):
    guide, package = ROOT / "docs" / "your-own-trainer.md", tmp_path / "source" / "my_package"
    package.mkdir(parents=True)
    river = "\n".join(examples(ROOT / "docs" / "your-own-environment.md")[:3])
    (package / "river.py").write_text(river.partition("pentathlon.register(")[0])
    (package / "sarsa.py").write_text("\n".join(examples(guide)[:2]))
    (package / "__init__.py").write_text(f"import pentathlon\n{examples(guide, 'text')[0]}")
    (package / "Crossing-v0.yaml").write_text(examples(guide, "yaml")[0])
    (package.parent / "pyproject.toml").write_text(PROJECT + examples(guide, "toml")[0])
    install = "pip install --quiet --no-deps --no-index --no-build-isolation --target site ./source"
    subprocess.run([sys.executable, "-m", *install.split()], cwd=tmp_path, check=True)

    def run(line):
        variables = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "COLUMNS": "200"}
        arguments = [sys.executable, "-m", "pentathlon.scripts", *line.split()]
        done = subprocess.run(arguments, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_command_lists_trains_evaluates_and_tunes_them(pentathlon, tmp_path):
    listing = pentathlon("list")
    assert ("Crossing-v0" in listing, "sarsa" in listing) == (True, True)
    assert "careful" in pentathlon("list Crossing-v0")

    pentathlon("train Crossing --gusts 0 --out run")
    plan = json.loads((tmp_path / "run" / "settings.json").read_bytes())
    assert (plan["algo"], plan["steps"], plan["settings"]["alpha"]) == ("sarsa", 5000, 0.5)
    assert "length: 8 [8, 8]" in pentathlon("eval run")

    assert "trial 2 of 2" in pentathlon("tune Crossing-v0 --steps 500 --episodes 5 --trials 2 --jobs 2 --out search")
    assert json.loads((tmp_path / "search" / "best.json").read_bytes())["settings"].keys() == {"alpha", "epsilon"}
