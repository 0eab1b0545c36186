import itertools

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestRegressor

from pentathlon.envs.adapters.single import ProblemEnv
from pentathlon.envs.problem import Problem, Rules
from pentathlon.kernel import kernel
from pentathlon.options import Options
from pentathlon.trainers import ContextualBandit, LinearThompson, LinUCB, Totals, evaluate, load
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.contextual.linear import chance_of_being_largest
from pentathlon.trainers.contextual.oracles import ORACLES
from pentathlon.trainers.contextual.parts import AdaptiveGreedyPolicy
from tests.support import make, options


class Signs(gymnasium.Env):
    """Pays `offset` + `scale` for naming the first feature's sign. The others are a huge copy and constants."""

    observation_space, action_space = gymnasium.spaces.Box(-1e7, 1e7, (2, 2), float), gymnasium.spaces.Discrete(2)

    def __init__(self, offset=0, scale=1):
        self.offset, self.scale = offset, scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return np.array([[self.x, 1e6 * self.x], [5, 0]]), {}

    def step(self, action):
        return np.zeros((2, 2)), self.offset + self.scale * (action == (self.x > 0)), True, False, {}


@pytest.mark.parametrize(
    ("trainer", "settings"),
    [
        (LinUCB, {}),
        (LinUCB, {"link": "logistic"}),
        (LinearThompson, {}),
        *((ContextualBandit, {"oracle": name, "provider": "sample"}) for name in ORACLES),
    ],
)
def test_someone_elses_environment_with_constant_and_collinear_columns_is_learned(trainer, settings):
    model = trainer(Signs(), seed=0, **settings).learn(1500)
    assert evaluate(model, Signs(), 300)["return"].mean > 0.88
    assert np.isfinite(model.expected_rewards(np.ones((2, 2)))).all()


@pytest.mark.parametrize("link", ["identity", "logistic"])
def test_rewards_in_other_units_are_learned_as_well(link):
    assert evaluate(LinUCB(Signs(-5000, 300), seed=0, link=link).learn(1500), Signs(), 300)["return"].mean > 0.88


def test_linucb_equals_ridge_regression_on_its_own_log(tmp_path):
    settings = {"link": "identity", "ridge": 3.0, "decision_log": tmp_path / "log.csv"}
    model = LinUCB(make("TableBandit-v0"), seed=0, **settings).learn(3000)
    log = pd.read_csv(tmp_path / "log.csv")
    assert log["step"].tolist() == list(range(1, 3001))
    contexts = log.filter(like="context:").to_numpy()
    inputs, mean = np.c_[contexts, np.ones(len(log))], log["reward"].mean()
    for action, own in log.groupby("action"):
        covariance = inputs[own.index].T @ inputs[own.index] + np.diag([3.0] * contexts.shape[1] + [1])
        weights = np.linalg.solve(covariance, inputs[own.index].T @ (own["reward"] - mean))
        assert_allclose(model.expected_rewards(contexts)[:, action], inputs @ weights + mean, atol=1e-5)
        root = model.memory.model.roots[action]
        assert_allclose(root.T @ root, np.linalg.inv(covariance), atol=1e-6)


def test_an_action_is_not_written_off_before_it_has_paid_its_best():
    wines = {
        "data": load_wine(as_frame=True).frame,
        "target": "target",
        "rewards": [[5, -1, 0], [-4, 1, 0], [-2, -3, 2]],
    }
    env = gymnasium.make("TableBandit-v0", **wines)
    for seed in range(20):
        model = LinUCB(env, seed=seed).learn(3000)
        assert (model.predict(env.problem.features, deterministic=True)[0] == wines["data"]["target"]).mean() > 0.9


def test_the_default_comes_near_the_best_answer():
    model, totals = LinUCB("SyntheticChurn-v0", seed=0).learn(20_000), Totals()
    model.learn(20_000, totals)
    assert totals.means()["regret"] < 0.01  # A random answer's is above 0.6.


@pytest.mark.parametrize(("oracle", "provider"), list(itertools.product(ORACLES, ["batch", "sample"])))
def test_each_oracle_learns_churn(oracle, provider):
    model = ContextualBandit(make("SyntheticChurn-v0"), seed=0, oracle=oracle, provider=provider, replay_freq=1000)
    assert evaluate(model.learn(3000), make("SyntheticChurn-v0"), 300)["regret"].mean < 0.2


@pytest.mark.parametrize(
    ("trainer", "settings"),
    [
        (ContextualBandit, {"policy": "epsilon_greedy", "epsilon": 0.4}),
        (ContextualBandit, {"policy": "adaptive_greedy", "threshold": 0.4, "decay": 1}),
        (ContextualBandit, {}),
        (LinearThompson, {"exploration": 20}),
        (LinearThompson, {}),
        (LinUCB, {}),
    ],
)
def test_logged_propensities_match_the_sampling_frequencies(trainer, settings, tmp_path):
    model = trainer(make("TableBandit-v0"), seed=0, decision_log=tmp_path / "log.csv", **settings).learn(300)
    frequencies = []
    for _ in range(40):
        context = model.rollout.observations[0, 0]
        frequencies.append(np.bincount(model.predict(np.tile(context, (20_000, 1)))[0], minlength=3) / 20_000)
        model.learn(1)
    log = pd.read_csv(tmp_path / "log.csv").tail(40)
    assert_allclose(log["propensity"], np.array(frequencies)[np.arange(40), log["action"]], atol=0.015)
    assert log["propensity"].nunique() > 1


@pytest.mark.parametrize(("gap", "narrow"), [(0, 1), (1, 1e-4), (-3, 0.3), (2, 50)])
def test_the_chance_of_the_largest_draw_is_exact_for_two_arms(gap, narrow):
    chance = chance_of_being_largest(np.array([gap, 0.0]), np.array([1.0, narrow]), 0)
    assert chance == pytest.approx(stats.norm.cdf(gap / np.hypot(1, narrow)), rel=0.01)


def test_adaptive_greedy_follows_its_threshold():
    predictions = np.array([[1.0, 0], [1, 0], [0, 0]])  # The softmax of the first two is 0.73.
    chances = AdaptiveGreedyPolicy(0.9, 0.9).probabilities(predictions, np.array([1, 2, 50]))
    assert chances.tolist() == [[0.5, 0.5], [1, 0], [0.5, 0.5]]


def test_your_own_parts_are_fitted_on_schedule_with_only_the_rewards_that_were_seen():
    fitted = []

    class Mean:
        def fit(self, contexts, rewards):
            fitted.append((len(rewards), set(rewards)))

        def predict(self, contexts):
            return np.zeros(len(contexts))

    class AlwaysLeaves:
        def probabilities(self, predictions, steps):
            assert_equal(predictions[:, 0], -1.5 if fitted else 0)  # Never fitted, so the lowest reward seen.
            return np.tile([0, 1], (len(steps), 1))

    class Evens:
        def select(self, seen, generator):
            return np.arange(0, seen, 2)

    parts = {"oracle": Mean(), "policy": AlwaysLeaves(), "provider": Evens()}
    ContextualBandit(make("SyntheticChurn-v0"), seed=0, update_freq=20, replay_freq=50, **parts).learn(100)
    assert fitted == [(count, {-1.5, 0.5}) for count in (10, 20, 50, 30, 40, 100)]


def test_a_scikit_learn_regressor_is_passed_again_to_load(tmp_path):
    def new():
        return ContextualBandit(make("SyntheticChurn-v0"), seed=0, oracle=RandomForestRegressor(3))

    new().learn(150).save(tmp_path / "m")
    with pytest.raises(ValueError, match="pass oracle="):
        load(tmp_path / "m")
    resumed, contexts = (
        load(tmp_path / "m", oracle=RandomForestRegressor(3)).learn(150),
        make("SyntheticChurn-v0").problem.features,
    )
    assert_equal(resumed.expected_rewards(contexts), new().learn(300).expected_rewards(contexts))


def test_without_replay_only_the_latest_batch_is_kept():
    assert len(ContextualBandit(make("SyntheticChurn-v0"), seed=0).learn(5000)._experience._steps) == 100


def test_a_saved_model_keeps_its_encoding_whatever_becomes_of_the_file(tmp_path):
    table = pd.read_csv(options("TableBandit-v0")["data"])
    table.to_csv(path := tmp_path / "plans.csv", index=False)
    model = LinUCB(make("TableBandit-v0", data=path), seed=0).learn(2000)
    model.save(tmp_path / "m")
    few = table.iloc[:11, ::-1]
    few.to_csv(path, index=False)
    with pytest.raises(ValueError, match="data have changed"):
        load(tmp_path / "m").learn(1)
    with pytest.raises(ValueError, match=r"encoding=model\.encoding"):
        evaluate(model, make("TableBandit-v0", data=path))
    assert evaluate(model, "TableBandit-v0", 50, env_kwargs=options("TableBandit-v0", data=few))["return"].mean > 0.8
    path.unlink()
    scored = load(tmp_path / "m").score(few.drop(columns="plan"))
    assert_equal(
        scored.filter(like="expected").to_numpy(), model.expected_rewards(model.env_info.env.problem.features[:11])
    )
    assert (scored["best_action"] == few["plan"]).mean() > 0.8


DAMAGE = [
    ({"oracle": "tree"}, "oracle_0/children", None, 1000),
    ({"oracle": "tree"}, "oracle_0/children", None, -1),
    ({"oracle": "tree"}, "oracle_1/feature", None, 30),
    ({"oracle": "online"}, "oracle_0/count", None, 0),
    ({"oracle": "neural"}, "oracle_0/count", None, -5),
    ({}, "experience/steps", "action", 2),
    ({}, "experience/steps", "action", -1),
    ({}, "experience/seen", None, -7),
    ({}, "experience/propensities", None, 0),
    ({}, "deviation", None, 0),
    ({}, "tally/seen", "count", -3),
]


@pytest.mark.parametrize(("settings", "name", "field", "value"), DAMAGE)
def test_a_checkpoint_with_a_value_out_of_range_is_refused(settings, name, field, value, tmp_path):
    ContextualBandit(make("SyntheticChurn-v0"), seed=0, **settings).learn(200).save(tmp_path / "m")
    manifest, arrays = checkpoint.read(tmp_path / "m")
    array = arrays[f"model/{name}"] = arrays[f"model/{name}"].copy()
    array[field or ...] = value
    checkpoint.write(tmp_path / "m", manifest, arrays)
    with pytest.raises(checkpoint.CheckpointError, match="damaged"):
        load(tmp_path / "m")


@pytest.mark.parametrize("trainer", [LinUCB, LinearThompson, ContextualBandit])
@pytest.mark.parametrize("dtype", [np.int32, np.uint8, np.uint64])
def test_half_precision_observations_and_actions_of_any_dtype_work(trainer, dtype, tmp_path):
    class Narrow(Signs):
        observation_space = gymnasium.spaces.Box(-1, 1, (1,), np.float16)
        action_space = gymnasium.spaces.Discrete(2, start=3, dtype=dtype)

        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed)[0][0, :1].astype(np.float16), {}

        def step(self, action):
            return np.zeros(1, np.float16), *super().step(action - 3)[1:]

    trainer(Narrow(), seed=0, decision_log=tmp_path / "log.csv").learn(600).save(tmp_path / "m")
    model, contexts = load(tmp_path / "m"), np.array([[-0.9], [0.9]], np.float16)
    actions = model.predict(contexts, deterministic=True)[0]
    assert actions.tolist() == (3 + model.expected_rewards(contexts).argmax(axis=1)).tolist() == [3, 4]
    assert Narrow.action_space.contains(model.predict(contexts[0])[0])


def test_a_stochastic_evaluation_repeats_from_its_seed():
    model = ContextualBandit(env := make("SyntheticChurn-v0"), seed=0).learn(50)
    first, second = (evaluate(model, env, 200, seed=1, deterministic=False).episodes["return"] for _ in range(2))
    assert_equal(first, second)


@kernel
def _show_last_action(state, constants, out):
    out[0] = state.last


@kernel
def _pay_for_a_change(state, constants, action):
    reward, state.last = 1.0 * (action != state.last), action
    return reward, True, False


@kernel
def _carry_over(state, constants):
    pass


class Echo(Problem):
    """Claims to redraw a fixed sample, though each observation is the last action."""

    Config, constants, fields = Options, (0,), [("last", np.int64)]
    rules = Rules(_carry_over, _pay_for_a_change, _show_last_action)
    observation_space, action_space = gymnasium.spaces.Box(0, 2, (1,)), gymnasium.spaces.Discrete(2, start=1)
    one_step, sampling_unit = True, "last"


def test_looking_ahead_never_pairs_an_action_with_an_observation_that_was_not_shown(tmp_path):
    ContextualBandit(ProblemEnv(Echo), seed=0, decision_log=tmp_path / "log.csv").learn(40)
    log = pd.read_csv(tmp_path / "log.csv")
    assert (len(log), set(log["action"])) == (40, {1, 2})
    assert_equal(log["context:0"].to_numpy()[1:], log["action"].to_numpy()[:-1])
    assert (log["reward"] == (log["action"] != log["context:0"])).all()
