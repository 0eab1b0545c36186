import ast
import configparser
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT

MAY_IMPORT = {"core": [], "envs": [], "trainers": ["envs"], "scripts": ["envs", "trainers"]}


def installed_name(path):
    return "pentathlon/" + path.relative_to(ROOT).as_posix().removeprefix("core/")


def test_every_package_is_listed():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    found = {
        installed_name(path).rpartition("/")[0].replace("/", ".")
        for top in MAY_IMPORT
        for path in (ROOT / top).rglob("*.py")
    }
    assert found == set(config["options"]["packages"].split())


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_each_layer_imports_only_those_below_it(layer):
    nodes = [node for path in (ROOT / layer).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {
        f"{node.module}.{one.name}" for node in nodes if isinstance(node, ast.ImportFrom) for one in node.names
    }
    assert {name for name in imported if name.partition(".")[0] in MAY_IMPORT} == set()
    layers = {name.split(".")[1] for name in imported if name.startswith("pentathlon.")} & set(MAY_IMPORT)
    assert layers <= {layer, *MAY_IMPORT[layer]}


@pytest.mark.slow
def test_the_wheel_holds_every_source_file_and_model_and_nothing_else(tmp_path):
    shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, tmp_path / "source"], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = [path for top in MAY_IMPORT for path in (ROOT / top).rglob("*") if path.is_file()]
    assert packed == {installed_name(path) for path in files if path.suffix != ".pyc"}
