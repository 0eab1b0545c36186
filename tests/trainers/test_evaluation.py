import gymnasium
import numpy as np
import pandas as pd
import pettingzoo
import pytest
import torch
from numpy.testing import assert_equal
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import PPO

from pentathlon.envs import make_batch
from pentathlon.envs.load_balancing.policies import ReferencePolicy
from pentathlon.envs.sb3 import make_vec_env
from pentathlon.trainers import QLearning, RandomAgent, ThompsonSampling, evaluate, load, pretrained
from pentathlon.trainers.common.estimates import estimate
from tests.support import Opaque


def test_a_batch_does_not_favour_short_episodes():
    model = RandomAgent("Seeker-v0", seed=0)

    class Hidden:  # Keeps `evaluate` off the compiled path, so that it uses a batch.
        predict = model.predict

    result = evaluate(Hidden(), "Seeker-v0", 301)
    assert len(result.episodes["length"]) == 301
    assert result["length"].low < 249 < result["length"].high  # About the mean for random play.


def test_a_cap_is_applied_and_reported():
    result = evaluate(RandomAgent("FlapPyBird-v0", seed=0), "FlapPyBird-v0", 5, max_steps=8)
    assert (result.capped, result["length"].mean) == (5, 8)


@pytest.mark.parametrize("count", [2, 3, 5, 30])
def test_intervals_cover_the_truth_even_for_few_seeds(count):
    generator = np.random.default_rng(0)
    samples, over = generator.normal(3, 1, (4000, count)), generator.normal(6, 1, (4000, count))
    assert 0.93 < np.mean([low < 3 < high for _, low, high in map(estimate, samples)]) < 0.97
    assert 0.93 < np.mean([low < 0.5 < high for _, low, high in map(estimate, samples, over)]) < 0.97


def test_an_interval_narrows_as_it_should_and_one_sample_has_none():
    many = estimate(np.random.default_rng(0).normal(size=40_000))
    assert many.high - many.low == pytest.approx(2 * 1.96 / 200, rel=0.02)
    assert str(estimate([3.0])) == "3"


class Always:
    def __init__(self, action):
        self.action = action

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.full(len(observation), self.action), None


@pytest.mark.parametrize("rows", [20, 100])
def test_a_tables_interval_is_over_its_rows_however_often_they_are_drawn(rows):
    generator, covered = np.random.default_rng(0), []
    for _ in range(100):
        table = pd.DataFrame({"x": generator.normal(size=rows), "y": generator.random(rows) < 0.25})
        if table["y"].any():
            options = {"data": table, "target": "y", "rewards": [[0, -10], [0, 90]]}
            _, low, high = evaluate(Always(1), "TableBandit-v0", 5000, env_kwargs=options)["return"]
            covered.append(low < 0.25 * 90 - 0.75 * 10 < high)
    assert np.mean(covered) >= 0.93
    compiled = evaluate(RandomAgent("TableBandit-v0", env_kwargs=options), "TableBandit-v0", 20_000)["return"]
    assert compiled.high - compiled.low > 5


def test_an_id_keeps_the_options_of_training(tmp_path):
    machines = {"probabilities": [0.9, 0, 0, 0, 0, 0.1]}
    for env, more in [
        ("CandyBandit-v0", {"env_kwargs": machines}),
        (Opaque(gymnasium.make("CandyBandit-v0", **machines)), {}),
    ]:
        ThompsonSampling(env, seed=0, **more).learn(500).save(tmp_path / "m")
        model = load(tmp_path / "m")
        assert evaluate(model, "CandyBandit-v0", 1000)["return"].mean == pytest.approx(0.9, abs=0.03)
        assert evaluate(model, "CandyBandit", 10, env_kwargs={"probabilities": [1] * 6})["return"].mean == 1
        assert load(tmp_path / "m", env="CandyBandit-v0").learn(500).means[0] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("by_id", [True, False])
def test_and_so_does_someone_elses(by_id, tmp_path):
    firm = {"is_slippery": False}
    made = {"env": "FrozenLake-v1", "env_kwargs": firm} if by_id else {"env": gymnasium.make("FrozenLake-v1", **firm)}
    QLearning(**made, seed=0).learn(10_000).save(tmp_path / "m")
    assert evaluate(load(tmp_path / "m"), "FrozenLake-v1")["return"].mean == 1
    assert load(tmp_path / "m").learn(10).get_env().spec.kwargs["is_slippery"] is False


def test_an_option_that_a_checkpoint_cannot_hold_is_asked_for(tmp_path):
    model = RandomAgent("Seeker-v0", env_kwargs={"opponent": Always(0), "max_cycles": 5})
    assert evaluate(model, "Seeker-v0", 3)["length"].mean <= 5
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="option opponent"):
        evaluate(load(tmp_path / "m"), "Seeker-v0")


@pytest.mark.parametrize(
    ("new", "env_id"),
    [
        (lambda: RandomAgent("CandyBandit-v0"), "CandyBandit-v0"),
        (lambda: RandomAgent("HideAndSeek-v0"), "HideAndSeek-v0"),
        (lambda: pretrained("Seeker-v0"), "Seeker-v0"),
        (lambda: ReferencePolicy("random"), "LoadBalancing-v0"),
        (lambda: PPO("MlpPolicy", "CartPole-v1"), "CartPole-v1"),
    ],
)
def test_a_seed_fixes_the_evaluation_of_a_stochastic_model(new, env_id):
    model = new()
    before = torch.get_rng_state()
    first, again, other = (
        evaluate(model, env_id, 30, seed=seed, deterministic=False, max_steps=40).episodes for seed in (0, 0, 1)
    )
    assert_equal(first, again)
    assert repr(first) != repr(other)
    assert torch.equal(before, torch.get_rng_state())


class Lawful:
    """Takes the last legal action, and notes the masks that it was given."""

    def __init__(self):
        self.masks = []

    def predict(self, observation, state=None, episode_start=None, deterministic=False, action_masks=None):
        self.masks.append(action_masks)
        return action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(axis=1), None


def test_masks_reach_the_model_through_every_interface():
    grid = {"size": 2, "rate": 0.3, "max_cycles": 20}
    envs = [make_batch("LoadBalancing-v0", autoreset_mode=mode, **grid) for mode in ("SameStep", "Disabled")]
    models = [Lawful() for _ in range(3)]
    for model, env in zip(models, [*envs, pettingzoo.make("parallel", "LoadBalancing-v0", **grid)], strict=True):
        evaluate(model, env, 2)
        assert_equal(model.masks, models[0].masks)
    assert 0.2 < np.mean(models[0].masks) < 0.6

    def masked():
        return ActionMasker(gymnasium.make("CandyBandit-v0"), lambda _: np.arange(6) < 2)

    for env in (masked(), gymnasium.vector.SyncVectorEnv([masked] * 2)):
        assert evaluate(Lawful(), env, 10)["regret"].mean == pytest.approx(0.9 - 0.05)


def test_maskable_ppo_takes_only_legal_actions():
    model = MaskablePPO("MlpPolicy", make_vec_env("CandyBandit-v0"), seed=0)
    env = ActionMasker(gymnasium.make("CandyBandit-v0"), lambda _: np.arange(6) == 5)
    assert evaluate(model, env, 30, deterministic=False)["regret"].mean == 0


class Lottery(gymnasium.Env):
    """Reports a prize in only some of its episodes."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        won = np.bool_(self.np_random.random() < 1 / 3)
        return 0, 0.0, True, False, {"won": won} | ({"prize": 10.0} if won else {})


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_a_batchs_info_counts_only_under_its_masks(mode):
    result = evaluate(Always(0), gymnasium.vector.SyncVectorEnv([Lottery] * 6, autoreset_mode=mode), 300)
    assert result["prize"].mean == 10
    assert result.episodes["won"].sum() == len(result.episodes["prize"]) > 70
