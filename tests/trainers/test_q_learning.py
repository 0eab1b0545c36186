import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_equal

from pentathlon.envs.flappy.rules import SCALES
from pentathlon.trainers import CheckpointError, QLearning, Totals, evaluate, load, pretrained
from pentathlon.trainers.common import checkpoint
from tests.reference import blackjack
from tests.support import ROOT, Opaque
from tests.trainers.tampering import setting, tampered
from tests.trainers.toys import Clock

BIRD = "FlapPyBird-v0"
TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))


def value_iteration(env, gamma, policy=None):
    """The optimal values, or those of a policy."""
    outcomes = env.unwrapped.P
    values = np.zeros(len(outcomes))
    moves = np.zeros((len(outcomes), env.action_space.n, len(outcomes)))
    rewards = np.zeros(moves.shape[:2])
    for state, actions in outcomes.items():
        for action, results in actions.items():
            for chance, reached, reward, ends in results:
                rewards[state, action] += chance * reward
                moves[state, action, reached] += chance * (not ends)
    for _ in range(1500):
        q = rewards + gamma * moves @ values
        values = q.max(axis=1) if policy is None else q[np.arange(len(q)), policy]
    return values


@pytest.mark.parametrize(
    ("env_id", "options", "steps", "update"),
    [
        ("FrozenLake-v1", {"is_slippery": False}, 20_000, "step"),
        ("CliffWalking-v1", {}, 30_000, "step"),
        ("CliffWalking-v1", {}, 30_000, "sweep"),
        ("FrozenLake-v1", {}, 200_000, "step"),
    ],
)
def test_it_matches_value_iteration(env_id, options, steps, update):
    env = gymnasium.make(env_id, **options)
    model = QLearning(env, seed=0, update=update, **{"sweep_length": 50} if update == "sweep" else {}).learn(steps)
    start, states = env.reset(seed=0)[0], np.arange(env.observation_space.n)
    best = value_iteration(env, 0.99)[start]
    assert value_iteration(env, 0.99, model.predict(states, deterministic=True)[0])[start] == pytest.approx(
        best, rel=0.02
    )
    assert model.q_values(start).max() == pytest.approx(best, abs=0.05)
    assert model.visits(states).sum() == steps


class Corridor(gymnasium.Env):
    """Five steps, whatever is done. The last pays -8, and terminates or is cut off."""

    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(2)

    def __init__(self, terminates=True):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += 1
        last = self.place == 5
        return self.place, -8.0 * last, last and self.terminates, last and not self.terminates, {}


def swept(values, terminates=True, **settings):
    """The table after one greedy episode, from `values` for each place."""
    plain = {"alpha": 1, "alpha_end": None, "epsilon": 0, "gamma": 0.5, "ties": "first", "update": "sweep"}
    model = QLearning(Corridor(terminates), **plain | settings)
    model.set_arrays(model.get_arrays(False) | {"keys": np.arange(6), "values": np.array(values, float)})
    return model.learn(5).q_values(np.arange(5))


def test_a_sweep_carries_the_ending_back_in_one_episode():
    values = [[0, -100]] * 5 + [[6, 0]]
    assert swept(values)[:, 0].tolist() == [-0.5, -1, -2, -4, -8]
    assert swept(values, update="step")[:, 0].tolist() == [0, 0, 0, 0, -8]
    assert swept(values, update="ending", sweep_length=3)[:, 0].tolist() == [0, 0, -2, -4, -8]
    assert swept(values, terminates=False)[4, 0] == -8 + 0.5 * 6


def test_blame_falls_on_the_last_two_moves_and_the_last_flap():
    flap, fall = [-100, 0], [0, -100]
    table = swept([flap, flap, fall, fall, fall, fall], blame_moves=2, blame_action=1)
    assert table.max(axis=1).tolist() == [-5.5, -8 - 3, -6, -8 - 4, -8]


def test_bins_follow_their_widths_bounds_and_gate():
    model = QLearning(Opaque(gymnasium.make("FlapPyBird-v0")), preset="plain", seed=0).learn(1)
    x0, y0, velocity, _ = model.rollout.last.obs[0, 0]
    same = [[430, y0 // 10 * 10, velocity, -141], [9000, y0 // 10 * 10 + 9, velocity, 141]]
    other = [[429, y0, velocity, 0], [x0, y0 // 10 * 10 - 1, velocity, 0], [x0, y0, velocity + 1, 0]]
    assert model.visits(np.array(same + other)).tolist() == [1, 1, 0, 0, 0]


def test_an_unbounded_box_needs_bounds_and_then_learns():
    with pytest.raises(ValueError, match=r"axis 1 .* bin_low"):
        QLearning("CartPole-v1")
    bounds = {"bin_low": (-2.4, -3, -0.21, -2), "bin_high": (2.4, 3, 0.21, 2)}
    model = QLearning("CartPole-v1", seed=0, bins=6, **bounds).learn(40_000)
    assert evaluate(model, "CartPole-v1", 10)["return"].mean > 60


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_each_copy_of_a_batch_has_its_own_sweep(mode):
    env = gymnasium.make_vec("FrozenLake-v1", 4, "sync", {"autoreset_mode": mode}, is_slippery=False)
    model = QLearning(env, seed=0, update="sweep", sweep_length=20).learn(10_000)
    assert model.q_values(0).max() == pytest.approx(0.99**5, abs=0.01)
    assert not model.visits(np.array([5, 7, 11, 12, 15])).any()


@pytest.mark.parametrize("preset", ["plain", "explore"])
def test_the_original_recipes_learn_something(preset):
    model = QLearning("FlapPyBird-v0", preset=preset, seed=0).learn(3_000_000)
    assert evaluate(model, "FlapPyBird-v0", 100, max_steps=10_000)["score"].mean > 1


def test_the_defaults_learn_to_fly():
    model = QLearning("FlapPyBird-v0", seed=0).learn(30_000_000)
    assert evaluate(model, "FlapPyBird-v0", 25, max_steps=100_000)["score"].mean > 300


def test_the_defaults_learn_v1():
    model = QLearning("FlapPyBird-v1", seed=1).learn(30_000_000)
    assert evaluate(model, "FlapPyBird-v1", 25)["return"].mean > 100


def test_the_scaled_bins_are_the_raw_ones_to_the_last_edge():
    scaled = QLearning("FlapPyBird-v1", seed=0).learn(300_000)
    options = {"death_reward": -1, "pipe_reward": 1, "deadly_ceiling": True}
    raw = QLearning(BIRD, seed=0, env_kwargs=options).learn(300_000)
    np.testing.assert_equal(scaled.memory.table.rows, raw.memory.table.rows)


def test_the_shipped_v1_bird_acts_as_the_proved_one():
    proved, scaled = pretrained(BIRD), pretrained("FlapPyBird-v1")
    flapping = [
        rows["key"][rows["values"].argmax(axis=1) == 1] for rows in (one.memory.table.rows for one in (proved, scaled))
    ]
    assert set(flapping[0]) == set(flapping[1])
    seen = np.random.default_rng(0).integers([-56, 0, -9, -141], [100, 150, 11, 142], (5000, 4))
    actions = proved.predict(seen, deterministic=True)[0]
    assert actions.any()
    np.testing.assert_equal(scaled.predict(seen / SCALES, deterministic=True)[0], actions)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [(BIRD, {"scale_obs": True}), (BIRD, {"obs_type": "pixels"}), ("FlapPyBird-v1", {"scale_obs": False})],
)
def test_tuned_bins_are_refused_on_observations_in_other_units(env_id, options, tmp_path):
    QLearning(env_id).save(tmp_path / "model")
    for make in (
        lambda: QLearning(env_id, env_kwargs=options),
        lambda: QLearning(env_id, env_kwargs=options, bins=8),
        lambda: QLearning(gymnasium.make_vec(env_id, 2, **options)),
        lambda: QLearning(Opaque(gymnasium.make(env_id, **options))),
    ):
        with pytest.raises(ValueError, match=f"{next(iter(options))}=.* were tuned"):
            make()
    with pytest.raises(ValueError, match=r"scale_obs|the model needs"):
        load(tmp_path / "model", env_id, env_kwargs=options)


def test_tuned_bins_are_refused_behind_a_wrapper_that_rescales_other_units():
    with pytest.raises(ValueError, match="were tuned"):
        QLearning(gymnasium.wrappers.NormalizeObservation(gymnasium.make(BIRD, scale_obs=True)))


def test_a_presets_bins_are_refused_in_other_units_and_the_users_own_are_taken():
    with pytest.raises(ValueError, match="bin_widths, gate were tuned"):
        QLearning(BIRD, preset="plain", env_kwargs={"scale_obs": True})
    own = {"bin_widths": (0.02, 0.04, 0.125, 0.2), "bin_high": None, "gate": None}
    assert QLearning(BIRD, seed=0, env_kwargs={"scale_obs": True}, **own).learn(20_000).n_states > 500


def rewinding(steps=20_000, **settings):
    model, totals = QLearning("FlapPyBird-v0", preset="replay-naive", seed=0, **settings), Totals()
    return model.learn(steps, totals), totals


def test_tries_count_as_steps_but_never_as_scores():
    model, totals = rewinding()
    assert model.statistics()["rewinds"] == model.episodes_trained > 0
    assert totals.sums["length"] < model.steps_trained / 2
    model, totals = rewinding(resume_score=10**6)
    assert model.statistics()["rewinds"] == 0
    assert totals.sums["length"] + model.rollout.lengths[0] == model.steps_trained


@pytest.mark.parametrize("prioritized", [False, True])
def test_sampling_the_tries_keeps_only_their_lessons(prioritized):
    def lessons(**settings):
        settings = {"tries": 30, "prioritized": prioritized and "replay_samples" in settings} | settings
        model = QLearning("FlapPyBird-v0", preset="replay-naive", seed=0, **settings)
        return model.learn(40).memory.table.rows["values"]

    np.testing.assert_equal(lessons(replay_samples=30), lessons())
    assert (
        np.count_nonzero(lessons(tries=1)) <= np.count_nonzero(lessons(replay_samples=2)) < np.count_nonzero(lessons())
    )


def test_rewinding_needs_an_environment_that_saves_its_state():
    with pytest.raises(ValueError, match="get_state"):
        QLearning(Corridor(), rewind=2).learn(10)

    class Saving(Corridor):
        def get_state(self):
            return self.place

        def set_state(self, place):
            self.place = place

    model = QLearning(Saving(), rewind=2, tries=3).learn(5)
    assert model.visits(np.arange(5)).tolist() == [1, 1, 1, 4, 4]


def test_a_hundred_pieces_learn_what_one_run_does():
    whole, pieces = QLearning(TAXI, seed=0).learn(100_000), QLearning(TAXI, seed=0)
    for _ in range(100):
        pieces.learn(1000, reset_num_timesteps=False)
    np.testing.assert_equal(pieces.q_values(np.arange(500)), whole.q_values(np.arange(500)))
    assert evaluate(pieces, TAXI, 200)["return"].mean > 7.4


def test_rates_fall_with_a_states_visits_unless_a_horizon_is_given(tmp_path):
    model = QLearning(Corridor(), seed=0).learn(500)
    assert model.statistics()["epsilon"] == pytest.approx((1 + 0.1) / 2)
    assert QLearning(Corridor(), horizon=1000).learn(450).statistics()["alpha"] == pytest.approx((0.5 + 0.01) / 2)
    model.save(tmp_path / "small", resumable=False)
    places = np.arange(300) % 5
    np.testing.assert_equal(load(tmp_path / "small").predict(places)[0], model.predict(places)[0])


def bird_score(steps, death, step, pipe, seed=0):
    rewards = {"death_reward": death, "step_reward": step, "pipe_reward": pipe}
    model = QLearning(BIRD, seed=seed, env_kwargs=rewards).learn(steps)
    return evaluate(model, BIRD, 25, max_steps=100_000)["score"].mean


@pytest.mark.parametrize("rewards", [(-1, 0.1, 1), (0, 1, 0)])
def test_the_defaults_learn_to_fly_on_positive_rewards(rewards):
    assert bird_score(60_000_000, *rewards) > 500


@pytest.mark.slow
@pytest.mark.parametrize("rewards", [(0, 0, 1), (-1, -0.01, 1), (-0.01, 0.001, 0.01), (0, 100, 0), (-1000, -1, 0)])
def test_the_defaults_learn_to_fly_on_rewards_of_any_size(rewards):
    assert bird_score(60_000_000, *rewards) > 500


def test_a_wrapper_that_pays_for_living_leaves_the_policy_as_it_was():
    paying = gymnasium.wrappers.TransformReward(gymnasium.make(BIRD), lambda reward: float(reward == 0))
    paid, plain = (QLearning(env, seed=0).learn(30_000) for env in (paying, BIRD))
    states = [[x0, y0, v, 0] for x0 in range(0, 144, 8) for y0 in range(-100, 300, 10) for v in range(-9, 11)]
    actions = [model.predict(np.array(states), deterministic=True)[0] for model in (paid, plain)]
    assert actions[0].any()
    assert np.mean(actions[0] != actions[1]) < 0.2 * actions[1].mean()


def test_optimism_leaves_the_values_in_the_rewards_units():
    env = gymnasium.wrappers.TransformReward(Corridor(), lambda reward: reward + 3)
    model = QLearning(env, seed=0, optimistic=True, gamma=0.5, epsilon=0, alpha=1, alpha_end=None).learn(200)
    np.testing.assert_allclose(model.q_values(np.arange(5)).T, [[5.3125, 4.625, 3.25, 0.5, -5]] * 2)


def test_bins_displace_the_tuned_widths():
    coarse = QLearning(BIRD, seed=0, bins=3).learn(20_000)
    assert coarse.n_states <= 3 * 3 * 3 * 4


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        (BIRD, {"bins": 5, "bin_widths": (1, 1, 1, 1)}),
        (BIRD, {"alpha_span": 1000}),
        (BIRD, {"epsilon_end": 0.2}),
        (BIRD, {"prioritized": True}),
        ("FrozenLake-v1", {"tries": 5}),
        ("FrozenLake-v1", {"bins": 5}),
        ("FrozenLake-v1", {"blame_moves": 2}),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(env_id, settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))}.* no effect"):
        QLearning(env_id, **settings)


def test_a_setting_is_accepted_beside_the_one_that_turns_it_off():
    assert QLearning(BIRD, tries=5, rewind=0).settings.tries == 5


def test_a_file_with_settings_that_are_idle_still_opens(tmp_path):
    QLearning(BIRD, preset="replay", rewind=0).save(tmp_path / "model")
    assert load(tmp_path / "model").settings.tries == 50
    old = ROOT / "tests" / "stored" / "format-1" / "q-learning.zip"
    manifest, arrays = checkpoint.read(old)
    manifest["settings"]["bins"] = 20
    checkpoint.write(tmp_path / "old", manifest, arrays)
    assert load(tmp_path / "old").settings == load(old).settings


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_half_precision_observations_are_learned():
    half = gymnasium.wrappers.DtypeObservation(gymnasium.make(BIRD), np.float16)
    model, full = (QLearning(env, seed=0, bin_widths=(4, 5, 1, 20), gate=None, bin_high=None) for env in (half, BIRD))
    seen = half.reset(seed=0)[0]
    assert model.learn(2000).n_states == full.learn(2000).n_states
    assert model.predict(seen, deterministic=True) == full.predict(seen, deterministic=True)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("model/history/records", "pipe", -(10**12)),
        ("model/history/records", "n_fixed", 10**9),
        ("model/heads", "moves", -5),
        ("model/heads", "slot", 10**9),
        ("model/trails", "row", 10**9),
        ("model/visits", ..., -100),
        ("model/values", ..., np.nan),
        ("environment/state", "pipe", -(10**12)),
    ],
)
def test_a_value_out_of_range_in_a_file_is_refused(name, field, value, tmp_path):
    path = tampered(QLearning(BIRD, seed=0).learn(1000), tmp_path, name, setting(field, value))
    with pytest.raises(CheckpointError, match="damaged"):
        load(path).learn(1000)


def test_a_length_that_disagrees_with_the_states_does_not_hang_a_rewind(tmp_path):
    model = QLearning(BIRD, seed=0, resume_steps=0).learn(10)
    with pytest.raises(CheckpointError, match="damaged"):
        load(tampered(model, tmp_path, "environment/lengths", setting(..., 10**6))).learn(1000)


def test_finite_observations_have_a_state_each_and_a_box_among_them_is_binned():
    space = spaces.Dict(
        cell=spaces.Box(0, 30, (1,), np.int64),
        hand=spaces.MultiDiscrete([2, 3], start=[-1, 4]),
        speed=spaces.Box(0, 1, (1,)),
    )
    space.seed(0)
    env = gymnasium.wrappers.TransformObservation(Clock(None), lambda _: space.sample(), space)
    assert QLearning(env, seed=0, bins=2).learn(5000).n_states == 31 * 2 * 3 * 2


@pytest.mark.parametrize("update", ["step", "sweep"])
@pytest.mark.parametrize("masks", ["info", "observation", "method"])
def test_masks_are_obeyed_in_acting_and_in_targets(masks, update, tmp_path):
    env = gymnasium.wrappers.TransformReward(Clock(masks), lambda reward: reward - 3)  # Untried actions look best.
    QLearning(env, seed=0, gamma=0.5, alpha=1, alpha_end=None, update=update).learn(300).save(tmp_path / "m", False)
    model, first = load(tmp_path / "m"), env.reset()[0]
    future = 0.5 * (-1 + 0.5 * (-2 + 0.5 * -1))
    assert_equal(model.q_values(first), [-np.inf, -2 + future, -1 + future])
    assert model.predict(first, deterministic=True)[0] == 2
    assert {model.predict(first, action_masks=[0, 1, 0])[0] for _ in range(30)} == {1}
    assert evaluate(model, env, 30, deterministic=False)["length"].mean == 4


def test_a_target_follows_the_next_mask_when_the_observation_hides_it():
    env = gymnasium.wrappers.TransformObservation(Clock(length=2), lambda _: 0, spaces.Discrete(1))
    model = QLearning(env, seed=0, gamma=0.5, alpha=1, alpha_end=None, epsilon=0).learn(1)
    model.memory.table.rows["values"][1] = [2, 4, 100]
    model.learn(1, reset_num_timesteps=False)  # It takes action 2, and is truncated where that is illegal.
    assert model.q_values(0).tolist() == [2, 4, 2 + 0.5 * 4]


def test_blackjacks_exact_values_are_the_known_ones():
    assert blackjack.expected_return() == pytest.approx(-0.0431, abs=1e-4)
    sticks = evaluate(QLearning("Blackjack-v1"), "Blackjack-v1", 10_000)["return"]
    assert sticks.mean == pytest.approx(blackjack.expected_return(lambda _: 0), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_the_defaults_play_blackjack_within_a_hundredth_of_the_optimum(seed):
    model = QLearning("Blackjack-v1", seed=seed).learn(200_000)
    learned = blackjack.expected_return(lambda observation: model.predict(observation, deterministic=True)[0])
    assert 0 <= blackjack.expected_return() - learned < 0.01
