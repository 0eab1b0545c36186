"""Follows the guide to adding an environment: one `Problem` gives every interface and the compiled loops."""

import gymnasium
import numpy as np
import pytest

from pentathlon.envs.sb3 import make_vec_env
from pentathlon.registry import PROBLEMS
from pentathlon.trainers import load
from tests.support import ROOT, examples

RIVER = "Crossing-v0"


@pytest.fixture
def guide():
    names = {"__name__": "__main__"}
    exec("\n".join(examples(ROOT / "docs" / "your-own-environment.md")), names)
    yield names
    del PROBLEMS[RIVER], gymnasium.registry[RIVER]


def test_the_guides_problem_gets_everything(guide, tmp_path, command):
    assert guide["result"]["length"].mean == pytest.approx(8 / 0.8, rel=0.02)
    guide["model"].save(tmp_path / "m")
    assert load(tmp_path / "m").learn(100).env_info.compiles

    batch, venv = gymnasium.make_vec(RIVER, 2, gusts=0), make_vec_env(RIVER, 2, gusts=0)
    batch.reset()
    venv.reset()
    assert batch.step([1, 0])[0].tolist() == venv.step(np.array([1, 0]))[0].tolist() == [1, 0]
    assert "gusts must be" in command(f"train {RIVER} --gusts 2", status=2)
    assert "boat.gif" in command("watch m.zip --gif boat.gif --steps 5")
