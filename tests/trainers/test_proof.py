import dataclasses
import sys
import types

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_equal

from pentathlon.envs.flappy.env import FlappyBird
from pentathlon.registry import PROBLEMS
from pentathlon.trainers import CheckpointError, QLearning, RandomAgent, evaluate, load, pretrained, verify
from pentathlon.trainers.proof.prover import FlappyProver, UnwinnableError
from tests.reference.flappy import can_die
from tests.support import Opaque
from tests.trainers.tampering import setting, tampered

BIRD, FEW_TOPS = "FlapPyBird-v0", [80, 83, 150, 221]


def flight(model, gaps, gap=100):
    """The observations through the public environment until those gaps are behind, and whether the bird died."""
    env = gymnasium.make(BIRD, gap=gap, max_score=len(gaps))
    seen, died, through = [env.reset(options={"gaps": gaps})[0]], False, False
    while not (died or through):
        observation, _, died, through, _ = env.step(model.predict(seen[-1], deterministic=True)[0])
        seen.append(observation)
    return seen, died


def second_opinion(model, gap=100):
    return not can_die(lambda seen: model.predict(np.array(seen), deterministic=True)[0], FEW_TOPS, gap)


def with_a_decisive_entry_flipped(gaps):
    """The shipped model, but for one state on this flight where it now takes the action known to be fatal."""
    model = pretrained(BIRD)
    seen = np.array(flight(model, gaps)[0][:-20])  # After that, a gap drawn at random is in view.
    values = model.q_values(seen)
    moment = np.flatnonzero(values.min(axis=1) == -1000)[-1]
    model.memory.table.rows["values"][model.rows(seen[moment])] = values[moment, ::-1]
    return model


def test_the_shipped_bird_is_proved():
    verdict = verify(pretrained(BIRD))
    assert (verdict.proved, verdict.gaps) == (True, ())
    assert verdict.situations > 142**2 * 1000


@pytest.mark.slow
def test_the_shortcut_changes_nothing():
    model = pretrained(BIRD)
    assert verify(model, shortcut=False)[:3] == verify(model)[:3]


def test_it_acts_the_same_through_predict_as_in_the_compiled_loop():
    model, envs = pretrained(BIRD), [gymnasium.make(BIRD, max_score=500) for _ in range(2)]
    assert evaluate(model, envs[0], 1)["score"].mean == evaluate(model, Opaque(envs[1]), 1)["score"].mean == 500
    assert envs[0].states.tolist()[0][:-1] == envs[1].states.tolist()[0][:-1]


@pytest.mark.parametrize("steps", [0, 300_000, 20_000_000])
def test_an_under_trained_bird_gets_gaps_that_really_kill_it(steps):
    model = QLearning(BIRD, seed=0).learn(steps)
    verdict = verify(model)
    assert not verdict.proved
    assert flight(model, verdict.gaps)[1]


@pytest.mark.parametrize("gaps", [[80, 221, 83, 150, 221, 80, 150], [150, 83, 221, 221]])
def test_one_flipped_entry_is_found_by_both_checkers(gaps):
    model = with_a_decisive_entry_flipped(gaps)
    for tops in (FEW_TOPS, range(80, 222)):
        verdict = verify(model, tops=tops)
        assert not verdict.proved
        assert flight(model, verdict.gaps)[1]
        assert not flight(pretrained(BIRD), verdict.gaps)[1]
    assert not second_opinion(model)


@pytest.mark.parametrize(("gap", "proved"), [(100, True), (96, False)])
def test_the_independent_checker_agrees_on_a_reduced_game(gap, proved):
    model = pretrained(BIRD)
    assert verify(model, gap, FEW_TOPS).proved == second_opinion(model, gap) == proved
    assert verify(model, gap, FEW_TOPS, shortcut=False).proved == proved


def test_training_on_deaths_resumes_exactly(tmp_path):
    def new():
        return QLearning(BIRD, preset="proof", seed=0, prove_after=100_000)

    new().learn(1_500_000).save(tmp_path / "half")
    resumed, whole = load(tmp_path / "half").learn(1_500_000), new().learn(3_000_000)
    assert_equal(*(model.memory.table.rows[: model.n_states + 1] for model in (resumed, whole)))
    assert resumed.statistics() == whole.statistics()
    assert whole.statistics()["rounds"] > 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"env_kwargs": {"gap": 50}}, "no actions"), ({"bin_widths": (40, 40, 20, 300)}, "these bins")],
)
def test_an_unwinnable_game_stops_the_training(settings, cause):
    with pytest.raises(UnwinnableError, match=cause):
        QLearning(BIRD, preset="proof", seed=0, prove_after=0, **settings).learn(10**9)


def test_only_a_table_for_the_bare_game_can_be_proved():
    for model in (RandomAgent(BIRD), QLearning(Opaque(gymnasium.make(BIRD))), QLearning("FrozenLake-v1")):
        with pytest.raises(ValueError, match="only a QLearning model"):
            verify(model)


@pytest.mark.parametrize("names_prover", [True, False])
def test_an_id_can_be_proved_if_its_data_file_names_the_prover(names_prover, tmp_path, monkeypatch):
    name = f"OtherBird{int(names_prover)}"
    (tmp_path / f"{name}-v0.yaml").write_text(f"like: {BIRD}\n" + "prover: null" * (not names_prover))
    monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(__file__=str(tmp_path / "env.py")))
    monkeypatch.setitem(PROBLEMS, f"{name}-v0", type(name, (FlappyBird,), {"__module__": name}))
    monkeypatch.setitem(gymnasium.registry, f"{name}-v0", gymnasium.spec(BIRD))
    model = pretrained(BIRD)
    model.env_info.recipe = dataclasses.replace(model.env_info.recipe, id=f"{name}-v0")
    if names_prover:
        assert verify(model, tops=FEW_TOPS).proved
    else:
        with pytest.raises(ValueError, match="an id that has a prover"):
            verify(model)


def test_training_for_a_proof_refuses_other_rewards_every_time():
    model = QLearning(BIRD, preset="proof", env_kwargs={"pipe_reward": 1})
    for _ in range(2):
        with pytest.raises(ValueError, match="a proof needs death_reward"):
            model.learn(10)


def test_a_bird_with_other_observations_or_rules_cannot_be_proved():
    own = {"bins": 5, "gate": None, "env_kwargs": {"scale_obs": True}}
    model = QLearning(BIRD, preset="proof", **own)
    for attempt in (lambda: verify(model), lambda: verify(model, gap=100), lambda: model.learn(10)):
        with pytest.raises(ValueError, match="unscaled observations"):
            attempt()
    with pytest.raises(ValueError, match="unscaled observations"):
        FlappyProver.check_env(gymnasium.make(BIRD, obs_type="pixels"))
    with pytest.raises(ValueError, match="deadly_ceiling"):
        verify(QLearning(BIRD, env_kwargs={"deadly_ceiling": True}))
    with pytest.raises(ValueError, match="an id that has a prover"):
        verify(pretrained("FlapPyBird-v1"))


@pytest.fixture(scope="module")
def hardening():
    return QLearning(BIRD, preset="proof", seed=0, prove_after=0).learn(300_000)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("progress", "stage", -1),
        ("progress", "stage", 9),
        ("survey/place", "flown", 10**9),
        ("survey/place", "wave_end", -1),
        ("survey/place", "stamp", -1),
        ("survey/entries", "parent", 0),
        ("survey/entries", "x0", 0),
        ("survey/entries", "y", -108),
        ("survey/entries", "top", 10**6),
    ],
)
def test_progress_that_is_out_of_range_in_a_file_is_refused(hardening, name, field, value, tmp_path):
    with pytest.raises(CheckpointError, match="damaged"):
        load(tampered(hardening, tmp_path, f"model/hardening/{name}", setting(field, value)))
