import ast
import inspect
import shutil
import subprocess
import sys
import zipfile

import pytest

from pentathlon.scripts.stubs import stubs
from pentathlon.trainers import DRQN
from pentathlon.trainers.common.catalogue import OUR_CLASSES
from tests.support import ROOT

FOLDERS = ("core", "envs", "trainers", "scripts")


def installed_name(path):
    return "pentathlon/" + path.relative_to(ROOT).as_posix().removeprefix("core/")


def test_the_signatures_for_editors_are_up_to_date():
    assert ast.dump(ast.parse(stubs())) == ast.dump(ast.parse((ROOT / "trainers" / "signatures.pyi").read_bytes()))


def test_a_star_import_brings_every_trainer():
    names = {}
    exec("from pentathlon.trainers import *", names)
    assert {*OUR_CLASSES, "evaluate", "load", "Callback"} <= names.keys()


def test_help_shows_every_setting_and_argument():
    assert {"policy", "env", "device", "seed", "learning_rate"} <= inspect.signature(DRQN).parameters.keys()


@pytest.mark.slow
def test_the_wheel_holds_every_source_file_and_model_and_nothing_else(tmp_path):
    shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, tmp_path / "source"], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = [path for top in FOLDERS for path in (ROOT / top).rglob("*") if path.is_file()]
    assert packed == {installed_name(path) for path in files if path.suffix != ".pyc"}
