import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_equal
from pettingzoo.utils import BaseParallelWrapper
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from pentathlon.envs.adapters.single import ProblemEnv
from pentathlon.envs.adapters.vector import make_batch
from pentathlon.envs.hide_and_seek.config import EVENTS, Rewards
from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.envs.hide_and_seek.solo import Seeker
from pentathlon.trainers import DRQN, SelfPlay, StopAfter, Totals, evaluate, load, pretrained
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.deep.learner import weights
from pentathlon.trainers.deep.network import QNetwork
from pentathlon.trainers.deep.settings import DRQNSettings
from tests.support import ROOT

SMALL = {"encoder": 16, "head": 16, "buffer_size": 5000, "learning_rate": 0.01, "epsilon_predict": 0}
QUICK = SMALL | {"learning_starts": 200, "target_every": 200, "epsilon_span": 2000}
ROLLOUT = {"n_envs": 4, "n_steps": 16, "width": 8}


class Recall(gymnasium.Env):
    """Shows a cue, then three blanks, and pays for the last action if it names the cue."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.age = int(self.np_random.integers(2)), 0
        return self.cue, {}

    def step(self, action):
        self.age += 1
        return 2, float(self.age == 4 and action == self.cue), self.age == 4, False, {}


def recalled(policy, **settings):
    model = DRQN(policy, gymnasium.vector.SyncVectorEnv([Recall] * 8), seed=0, **QUICK | settings).learn(4000)
    return evaluate(model, Recall(), 100)["return"].mean


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": 4},
        {"prioritized": True, "double_q": False, "duelling": False, "sequence_length": 2, "burn_in": 2},
    ],
)
def test_memory_solves_a_task_that_needs_it(settings):
    assert recalled("MlpLstmPolicy", lstm=16, **settings) == 1


def test_without_memory_that_task_is_a_coin_toss():
    assert recalled("MlpPolicy") < 0.65


def test_a_time_limit_is_not_learned_as_an_ending():
    class Forever(Recall):
        def step(self, action):
            return 2, 1.0, False, False, {}

    env = gymnasium.wrappers.TimeLimit(Forever(), 2)
    model = DRQN("MlpPolicy", env, seed=0, gamma=0.5, reward_scale=1, **QUICK).learn(2500)
    values = model.learners[""].online(torch.eye(3)[None]).detach()
    assert_allclose(values, 1 / (1 - 0.5), atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["MlpLstmPolicy", "MlpPolicy"])
def test_it_learns_cartpole(policy):
    assert evaluate(DRQN(policy, "CartPole-v1", seed=0).learn(60_000), "CartPole-v1", 10)["return"].mean > 195


def test_it_learns_to_seek():
    assert evaluate(DRQN("MlpLstmPolicy", "Seeker-v0", seed=0).learn(80_000), "Seeker-v0", 250)["return"].mean > 60


@pytest.mark.parametrize("window", [0, 3])
def test_acting_step_by_step_equals_the_pass_that_training_makes(window):
    network, inputs = QNetwork(DRQNSettings(window=window), 5, 3), torch.randn(6, 2, 5)
    state = start = torch.zeros(2, network.state_size)
    with torch.no_grad():
        for step in inputs:
            values, state = network.step(step, state)
        assert_allclose(values, (network(inputs[-window:]) if window else network(inputs, start))[-1], atol=1e-5)


def test_stable_baselines_evaluation_equals_a_loop_that_carries_the_state():
    model, env = pretrained("Seeker-v0"), gymnasium.make("Seeker-v0")
    venv = DummyVecEnv([lambda: Monitor(gymnasium.make("Seeker-v0"))])
    venv.seed(7)

    def returns(remembers):
        for episode in range(6):
            observation, state, total, over = env.reset(seed=None if episode else 7)[0], None, 0, False
            while not over:
                action, state = model.predict(observation, state if remembers else None, deterministic=True)
                observation, reward, *endings, _ = env.step(action)
                total, over = total + reward, any(endings)
            yield total

    assert (
        evaluate_policy(model, venv, 6, return_episode_rewards=True)[0] == list(returns(True)) != list(returns(False))
    )


def test_the_original_recipe_updates_by_episodes():
    model = SelfPlay("HideAndSeek-v0", env_kwargs={"max_cycles": 9}, preset="original", seed=0, lstm=4, batch_size=2)
    model.learn(10**6, StopAfter(episodes=3))
    assert [learner.updates.item() for learner in model.learners.values()] == [30, 30]
    assert model.statistics()["epsilon"] == pytest.approx(0.9985**3)
    assert model.settings.epsilon(2500) == 0.05


def test_a_frozen_role_does_not_learn_and_snapshots_are_not_learned_from():
    model = SelfPlay("HideAndSeek-v0", seed=0, **QUICK, n_envs=4, frozen=["hider"], past_share=0.5, snapshot_every=100)
    before = {role: np.copy(weights(model.policy(role).network)["head.bias"]) for role in ("seeker", "hider")}
    model.learn(1000)
    assert_equal(weights(model.policy("hider_0").network)["head.bias"], before["hider"])
    assert (weights(model.policy("seeker_0").network)["head.bias"] != before["seeker"]).any()
    assert (model.learners["seeker"].replay.rings.cursors > 0).tolist() == [False, True, True, True]


def test_with_one_environment_snapshots_play_a_share_of_the_episodes():
    settings = QUICK | {"n_envs": 1, "past_share": 0.5, "learning_starts": 10**6}
    model = SelfPlay("HideAndSeek-v0", env_kwargs={"max_cycles": 1}, seed=0, **settings).learn(600)
    for learner in model.learners.values():  # An episode of one step takes two slots.
        assert learner.replay.rings.cursors[0] / 2 == pytest.approx(600 * 0.75, abs=40)


class Guess(pettingzoo.ParallelEnv):
    """Each role names the number that it is shown, and the roles' spaces differ."""

    metadata, possible_agents = {}, ["low", "high_0", "high_1"]

    def observation_space(self, agent):
        return spaces.Box(0, 1, (2 if agent == "low" else 3,))

    def action_space(self, agent):
        return spaces.Discrete(2 if agent == "low" else 3)

    def reset(self, seed=None, options=None):
        self.generator = self.generator if seed is None else np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.seen = {
            agent: self.generator.permutation(np.eye(self.action_space(agent).n, dtype="f")[0]) for agent in self.agents
        }
        return self.seen, {}

    def step(self, actions):
        self.agents = []
        rewards = {agent: self.seen[agent][action] for agent, action in actions.items()}
        return self.seen, rewards, dict.fromkeys(actions, True), dict.fromkeys(actions, False), {}


def test_self_play_trains_someone_elses_game():
    result = evaluate(SelfPlay(Guess(), seed=0, **QUICK).learn(1000), Guess(), 30)
    assert (result["low/return"].mean, result["high/return"].mean) == (1, 1)


def test_the_shipped_players_beat_the_script():
    def steps(seeker, hider):
        return evaluate({"seeker": seeker, "hider": hider}, "HideAndSeek-v0", 250)["length"]

    seeker, hider = ScriptedPolicy("seeker", seed=0), ScriptedPolicy("hider", seed=0)
    scripts = steps(seeker, hider)
    assert steps(pretrained("Seeker-v0"), hider).high < scripts.low
    assert steps(seeker, pretrained("Hider-v0")).low > scripts.high


def paying(factor):
    return {"rewards": Rewards(**{event: np.multiply(getattr(Rewards(), event), factor) for event in EVENTS})}


def learned(model):
    networks = [model.sb3.policy] if hasattr(model, "sb3") else [one.online for one in model.learners.values()]
    return np.concatenate([array.ravel() for network in networks for array in weights(network).values()])


@pytest.mark.parametrize(
    ("algo", "env_id", "settings"),
    [
        ("drqn", "Seeker-v0", QUICK | {"n_envs": 4}),
        ("self-play", "HideAndSeek-v0", QUICK | {"n_envs": 4}),
        ("ppo", "Seeker-v0", ROLLOUT),
        ("recurrent-ppo", "Seeker-v0", ROLLOUT),
    ],
)
def test_the_unit_of_the_rewards_changes_nothing_unless_a_scale_is_given(algo, env_id, settings):
    def trained(factor, **more):  # A power of 2 rounds nothing.
        return learned(trainer_class(algo)(env=env_id, env_kwargs=paying(factor), seed=0, **settings | more).learn(640))

    usual, fixed = trained(1), trained(1, reward_scale=0.5)
    assert_equal([trained(1 / 128), trained(128)], [usual, usual])
    assert_equal(trained(4, reward_scale=0.125), fixed)
    assert (trained(4, reward_scale=0.5) != fixed).any()


@pytest.mark.parametrize("factor", [1e-60, 0.01, 100, 1e60])
def test_the_unit_of_the_rewards_changes_nothing_on_cartpole(factor):
    def trained(env):
        return learned(DRQN("MlpPolicy", env, seed=0, **QUICK).learn(600))

    scaled = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: factor * reward)
    assert_equal(trained(scaled), trained(gymnasium.make("CartPole-v1")))


def test_an_early_outlier_does_not_set_the_scale_for_good():
    rewards = iter([1e4] + [0.5] * 999)
    env = gymnasium.wrappers.TransformReward(Recall(), lambda _: next(rewards))
    model = DRQN("MlpPolicy", env, seed=0, gamma=0.5).learn(100)
    assert model.learners[""].reward_scaler.scale == 2 / (0.5 + 0.25 + 0.125 + 0.0625)


def test_values_and_stored_rewards_keep_their_meaning_when_a_larger_reward_appears():
    rewards = iter([1.0] * 401 + [50.0])
    env = gymnasium.wrappers.TransformReward(Recall(), lambda _: next(rewards))
    model = DRQN("MlpPolicy", env, seed=0, averaging=0.1, **QUICK).learn(401)
    learner = model.learners[""]

    def in_the_environments_unit():
        networks = learner.online, learner.target, learner.policy.network
        values = [network(torch.eye(3)[None]).detach().numpy().ravel() for network in networks]
        return np.concatenate([*values, learner.replay.rings.rewards[0, :400]]) / learner.reward_scaler.scale

    before = in_the_environments_unit()
    model.learn(1, reset_num_timesteps=False)
    assert learner.reward_scaler.scale == 2 / (0.99 + 50)
    assert_allclose(in_the_environments_unit(), before, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("normalized", [False, True])
def test_it_learns_to_seek_from_small_or_normalised_rewards(normalized):
    env = gymnasium.make_vec("Seeker-v0", 64, **paying(0.01))
    model = DRQN("MlpLstmPolicy", gymnasium.wrappers.vector.NormalizeReward(env) if normalized else env, seed=0)
    assert evaluate(model.learn(80_000), gymnasium.make_vec("Seeker-v0", 125), 250)["return"].mean > 70


@pytest.mark.slow
def test_it_learns_to_catch_the_script_from_captures_alone():
    options = {"rewards": "sparse", "opponent": "scripted"}
    model = DRQN("MlpLstmPolicy", "Seeker-v0", env_kwargs=options, seed=0).learn(300_000)
    assert evaluate(model, "Seeker-v0", 250, env_kwargs=options)["caught"].mean > 0.8


def test_the_softmax_heeds_values_however_small_they_are():
    model = DRQN("MlpLstmPolicy", "Seeker-v0", seed=0, duelling=False)
    with torch.no_grad():
        model.learners[""].policy.network.values.weight[:] = 0
        model.learners[""].policy.network.values.bias[:] = 1e-5 * torch.eye(8)[3]
    assert (model.predict(np.zeros((1000, 37, 2)))[0] == 3).mean() == pytest.approx(
        1 / (1 + 7 * np.exp(-1 / 0.4)), abs=0.05
    )


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo"])
def test_a_baseline_learns_the_same_in_a_hundred_pieces(algo):
    def new():
        return trainer_class(algo)("Seeker-v0", seed=0, learning_rate_half_life=100, **ROLLOUT)

    whole, pieces = learned(new().learn(1000)), new()
    for _ in range(100):
        pieces.learn(10)
    assert_equal(learned(pieces), whole)


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo"])
def test_a_resumed_baseline_keeps_its_episodes_and_its_optimiser(algo, tmp_path):
    options = {"max_cycles": 40, "size": 16, "rewards": Rewards(**dict.fromkeys(EVENTS, (0, 0)) | {"moved": (1, 1)})}
    model, totals = trainer_class(algo)("Seeker-v0", env_kwargs=options, seed=0, n_epochs=1, **ROLLOUT), Totals()
    for _ in range(3):
        model.learn(64, totals).save(tmp_path / "m")
        model = load(tmp_path / "m")
    assert totals.sums["length"] == 4 * 40
    assert {int(moments["step"]) for moments in model.sb3.policy.optimizer.state.values()} == {3}


@pytest.mark.parametrize(
    "settings",
    [
        {"burn_in": 2, "preset": "original"},
        {"stored_state": False, "preset": "original"},
        {"priority_alpha": 0.9},
        {"temperature_cap": 0.5},
        {"encode_radar": True},
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        DRQN(env="CartPole-v1", **settings)


@pytest.mark.parametrize(
    ("switch", "unused"),
    [
        ({"policy": "MlpPolicy"}, {"window": 20, "sequence_length": 3, "burn_in": 2, "lstm": 8, "skip": False}),
        ({"policy": "MlpPolicy", "preset": "original", "batch_size": 8}, {"window": 0, "burn_in": 2}),
        ({"window": 3, "lstm": 8}, {"sequence_length": 3, "burn_in": 2, "stored_state": False}),
        ({"prioritized": False, "lstm": 8}, {"priority_alpha": 0.9, "priority_beta": 0.1}),
        ({"temperature": 0, "lstm": 8}, {"temperature_cap": 0.5}),
    ],
)
def test_a_setting_that_the_user_turns_off_is_accepted_and_has_no_effect(switch, unused):
    settings = QUICK | {"n_envs": 1, "buffer_size": 100, "learning_starts": 2} | switch  # The buffer wraps.
    plain, other = (DRQN(env="CartPole-v1", seed=0, **settings | more).learn(200) for more in ({}, unused))
    assert plain.learners[""].updates > 0
    assert_equal(learned(plain), learned(other))


def test_other_trainers_refuse_such_settings_too():
    with pytest.raises(ValueError, match="snapshots"):
        SelfPlay("HideAndSeek-v0", preset="original", snapshots=3)
    assert SelfPlay("HideAndSeek-v0", past_share=0, snapshots=3).settings.snapshots == 3
    with pytest.raises(ValueError, match="encode_radar"):
        trainer_class("ppo")("Seeker-v0", env_kwargs={"encode": False}, encode_radar=True)


@pytest.mark.parametrize(
    "arguments",
    [
        {"env_kwargs": {"encode": True}, "encode_radar": True},
        {"env_kwargs": {"flatten": True}, "encode_radar": True},
        {"preset": "original", "policy": "MlpPolicy"},
        {"temperature": 0, "prioritized": False},
    ],
)
def test_defaults_that_a_choice_leaves_unused_are_no_obstacle(arguments, tmp_path):
    model = DRQN(env="Seeker-v0", **arguments).learn(64)
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").settings == model.settings


def test_a_network_or_a_batch_that_cannot_be_allocated_names_the_settings():
    class Vast(Recall):
        observation_space = spaces.Discrete(2**45)

    with pytest.raises(MemoryError, match="encoder=8,192"):
        DRQN("MlpPolicy", Vast(), encoder=8192)
    for model in (DRQN("MlpPolicy", Recall(), **QUICK), trainer_class("ppo")("Seeker-v0", **ROLLOUT)):
        with (
            torch.nn.modules.module.register_module_forward_hook(lambda *_: torch.empty(2**58)),
            pytest.raises(MemoryError, match=f"batch_size={model.settings.batch_size}"),
        ):
            model.learn(500)


class NarrowRecall(Recall):
    observation_space, action_space = spaces.Discrete(3, dtype=np.int32), spaces.Discrete(2, dtype=np.int32)


class NarrowGuess(Guess):
    def observation_space(self, agent):
        return spaces.Box(0, 1, super().observation_space(agent).shape, np.float16)

    def action_space(self, agent):
        return spaces.Discrete(super().action_space(agent).n, dtype=np.int32)


def half_precision_seeker():
    env = gymnasium.make("Seeker-v0", max_cycles=20)
    space = spaces.Box(0, 3, env.observation_space.shape, np.float16)
    return gymnasium.wrappers.TransformObservation(env, np.float16, space)


@pytest.mark.parametrize(
    ("trainer", "make"), [(DRQN, NarrowRecall), (DRQN, half_precision_seeker), (SelfPlay, NarrowGuess)]
)
def test_narrow_types_train_predict_and_resume(trainer, make, tmp_path):
    trainer(env=make(), seed=0, **QUICK).learn(300).save(tmp_path / "m")
    model, env = load(tmp_path / "m", env=make()).learn(100), make()
    actions = model.predict(env.reset(seed=0)[0])[0]
    if trainer is SelfPlay:
        assert all(action in env.action_space(agent) for agent, action in actions.items())
    else:
        assert actions in env.action_space
    assert len(evaluate(model, env, 2).episodes["length"]) == 2


def test_the_shipped_pair_has_one_catch_rate_through_every_id():
    seeker, hider = pretrained("Seeker-v0"), pretrained("Hider-v0")
    rates = [
        evaluate(seeker, "Seeker-v0", 500, env_kwargs={"opponent": hider})["caught"],
        evaluate(hider, "Hider-v0", 500, env_kwargs={"opponent": seeker})["caught"],
        evaluate({"seeker": seeker, "hider": hider}, "HideAndSeek-v0", 500)["seeker/caught"],
    ]
    assert max(rate.low for rate in rates) < min(rate.high for rate in rates)


NEURAL = [
    ("drqn", "Seeker-v0", QUICK),
    ("self-play", "HideAndSeek-v0", QUICK | {"past_share": 0.5}),
    ("ppo", "Seeker-v0", ROLLOUT),
]


@pytest.mark.parametrize(("algo", "env_id", "settings"), NEURAL)
def test_n_envs_must_agree_with_an_environment_that_is_already_made(algo, env_id, settings):
    env = make_batch(env_id, 4, autoreset_mode="Disabled" if algo == "ppo" else "SameStep")
    assert trainer_class(algo)(env=env, **settings | {"n_envs": 4}).env_info.num_envs == 4
    with pytest.raises(ValueError, match=r"n_envs=8.*num_envs=4"):
        trainer_class(algo)(env=env, **settings | {"n_envs": 8})


@pytest.mark.parametrize(("algo", "env_id", "settings"), NEURAL)
def test_load_remakes_the_environment_for_another_n_envs(algo, env_id, settings, tmp_path):
    model = trainer_class(algo)(env=env_id, env_kwargs={"size": 7}, seed=0, **settings | {"n_envs": 4}).learn(256)
    model.save(tmp_path / "m")
    for env in (None, env_id):
        wider = load(tmp_path / "m", env, n_envs=5)
        assert_equal(learned(wider), learned(model))
        assert (wider.env_info.env.num_envs, wider.settings.n_envs, wider.env_info.env.problem.config.size) == (5, 5, 7)
        assert wider.learn(80).steps_trained == 336
    with pytest.raises(ValueError, match=r"n_envs=5.*num_envs=4"):
        load(tmp_path / "m", model.env_info.env, n_envs=5)
    with pytest.raises(ValueError, match="n_envs must be"):
        load(tmp_path / "m", n_envs=0)


def test_load_refuses_another_n_envs_if_it_cannot_make_the_environment(tmp_path):
    DRQN(env=Recall(), **QUICK).save(tmp_path / "m")
    with pytest.raises(ValueError, match="n_envs=2: pass env="):
        load(tmp_path / "m", n_envs=2)


class Doubled(BaseParallelWrapper):
    def observation_space(self, agent):
        space = self.env.observation_space(agent)
        return spaces.Box(space.low, 2 * space.high)

    def reset(self, seed=None, options=None):
        obs, infos = self.env.reset(seed, options)
        return {agent: 2 * own for agent, own in obs.items()}, infos


def test_a_drqn_from_behind_a_rescaling_wrapper_is_the_same_opponent():
    def lengths(env):
        opponent = DRQN(env=env, seed=0, **QUICK)
        options = {"opponent": opponent, "max_cycles": 30}
        return evaluate(ScriptedPolicy("hider"), "Hider-v0", 20, env_kwargs=options).episodes

    rescaled = gymnasium.wrappers.RescaleObservation(gymnasium.make("Seeker-v0"), np.float32(-1), np.float32(1))
    assert_equal(lengths(rescaled), lengths(gymnasium.make("Seeker-v0")))


def test_a_role_from_behind_a_rescaling_wrapper_takes_the_games_own_observations():
    game = pettingzoo.make("parallel", "HideAndSeek-v0")
    plain, wrapped = (SelfPlay(env, seed=0, **QUICK) for env in (game, Doubled(game)))
    assert wrapped.env_info.rescaling is not None
    results = [evaluate(model.policy("seeker"), "Seeker-v0", 20, max_steps=30).episodes for model in (plain, wrapped)]
    assert_equal(*results)
    raw, shown = game.reset(seed=1)[0], Doubled(game).reset(seed=1)[0]
    assert_allclose(wrapped.predict(shown)[1]["hider_0"], plain.predict(raw)[1]["hider_0"], atol=1e-3)


def test_only_a_problem_that_declares_an_encoder_gets_one():
    class Lookalike(Recall):
        observation_space, action_space = gymnasium.make("Seeker-v0").observation_space, spaces.Discrete(8)

    with pytest.raises(ValueError, match="encode_radar"):
        DRQN(env=Lookalike(), encode_radar=True)


def test_an_unregistered_subclass_keeps_its_encoder_through_a_checkpoint(tmp_path):
    class Mine(Seeker):
        pass

    env = ProblemEnv(problem=Mine)
    model, obs = DRQN(env=env, encode_radar=True, **QUICK), env.reset(seed=0)[0]
    model.save(tmp_path / "m")
    assert (model.env_info.recipe.id, model.learners[""].policy.size) == (None, 156)
    assert_equal(load(tmp_path / "m").predict(obs, deterministic=True), model.predict(obs, deterministic=True))


def released_drqn(path, change):
    """The stored model of format 1, after a `change` to its manifest and arrays."""
    manifest, arrays = checkpoint.read(ROOT / "tests" / "stored" / "format-1" / "drqn")
    change(manifest, arrays)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT", 1)
        checkpoint.write(path, manifest, arrays)
    return load(path)


def test_a_released_model_without_an_id_acts_as_it_did(tmp_path):
    known = released_drqn(tmp_path / "known", lambda *_: None)
    unknown = released_drqn(tmp_path / "unknown", lambda manifest, _: manifest["task"]["recipe"].update(id=None))
    obs = gymnasium.make_vec("Seeker-v0", 8).reset(seed=0)[0]
    assert_equal(unknown.predict(obs), known.predict(obs))
    assert not known.env_info.is_made


def test_a_released_model_with_unused_settings_still_opens(tmp_path):
    def with_a_window(manifest, arrays):  # The LSTM's weights fit any window, and the replay buffer does not.
        manifest["settings"] |= {"window": 4, "burn_in": 2, "sequence_length": 3}
        for name in [name for name in arrays if "/replay/" in name]:
            del arrays[name]

    assert released_drqn(tmp_path / "m", with_a_window).learn(100).steps_trained == 400
