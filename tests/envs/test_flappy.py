import json

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from pentathlon.trainers import evaluate, pretrained
from tests.reference.flappy import PlainFlappy


def pilot(observation):
    return int(observation[1] - observation[2] < 32)


@pytest.mark.parametrize("gap", [100, 90, 180])
@pytest.mark.parametrize(
    ("env_id", "observe", "death_reward", "pipe_reward"),
    [("FlapPyBird-v0", PlainFlappy.observe, -1000, 0), ("FlapPyBird-v1", PlainFlappy.observe_scaled, -1, 1)],
)
def test_it_equals_the_plain_model(env_id, observe, death_reward, pipe_reward, gap):
    env, generator, scores = gymnasium.make(env_id, gap=gap), np.random.default_rng(gap), []
    for game in range(150):
        tops = np.clip(150 + generator.integers(-40, 41, 14).cumsum(), 80, 221).tolist()
        plain, (observation, _), died = (
            PlainFlappy(tops, gap, env_id.endswith("v1")),
            env.reset(options={"gaps": tops}),
            False,
        )
        noise = [0, 0.003, 0.03, 0.9][game % 4]
        while not died and plain.score < 10:
            assert observation.tolist() == observe(plain)
            slips, before = generator.random() < noise, plain.score
            action = pilot(plain.observe()) ^ slips if noise < 0.5 else slips
            observation, reward, died, _, info = env.step(int(action))
            assert (died, info["score"]) == (plain.step(action), plain.score)
            assert reward == death_reward * died + pipe_reward * (plain.score - before)
            assert observation in env.observation_space
        scores.append(plain.score)
    assert min(scores) == 0
    assert max(scores) >= 5


def test_it_matches_the_recordings_of_the_original(data_file):
    env, compared = gymnasium.make("FlapPyBird-v0"), 0
    games = json.loads(data_file("flappy-recordings.json").read_bytes())
    for game in games:
        observation, _ = env.reset(options={"gaps": game["gaps"]})
        for action, frame in zip(game["actions"], game["frames"], strict=True):
            assert [*observation, env.states[0]["y"]] == frame
            compared += 1
            observation, _, died, _, _ = env.step(action)
            if died:
                break
        assert died or len(game["actions"]) == max(len(one["actions"]) for one in games)
    assert compared > 1000


def test_rewards_add_up_and_the_top_score_truncates():
    env = gymnasium.make("FlapPyBird-v0", max_score=3, pipe_reward=10, step_reward=0.5)
    (observation, _), rewards, truncated = env.reset(options={"gaps": [150] * 5}), [], False
    while not truncated:
        observation, reward, terminated, truncated, info = env.step(pilot(observation))
        rewards.append(reward)
    assert (terminated, info["score"], sum(rewards)) == (False, 3, 30 + 0.5 * len(rewards))
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_gap_tops_cover_their_range():
    batch = gymnasium.make_vec("FlapPyBird-v0", 10_000)
    assert set(batch.reset(seed=0)[0][:, 1] + 244 - 100) == set(range(80, 222))


@pytest.mark.parametrize("options", [{"gaps": [79]}, {"gaps": [100.5]}, {"gaps": [100] * 257}, {"gap": [100]}])
def test_bad_gaps_are_refused(options):
    with pytest.raises(ValueError, match="gaps"):
        gymnasium.make("FlapPyBird-v0").reset(options=options)


def test_v1_is_v0_with_other_defaults():
    options = {"max_score": 1000, "death_reward": -1, "pipe_reward": 1, "deadly_ceiling": True, "scale_obs": True}
    old, new = gymnasium.make("FlapPyBird-v0", **options), gymnasium.make("FlapPyBird-v1")
    assert vars(old.problem.config) == vars(new.problem.config)
    assert (old.problem.rules, old.problem.constants) == (new.problem.rules, new.problem.constants)


class Policy:
    """Flaps by `rule(observations)`, but does the opposite with the chance `noise`."""

    def __init__(self, rule, noise=0.0):
        self.rule, self.noise, self.generator = rule, noise, np.random.default_rng(0)

    def predict(self, observations, state=None, episode_start=None, deterministic=False):
        return (self.rule(observations) ^ (self.generator.random(len(observations)) < self.noise)).astype(int), None


def test_v1_ranks_policies_by_their_score_where_v0_cannot():
    best = pretrained("FlapPyBird-v0")
    policies = [Policy(lambda seen: np.ones(len(seen), bool))]  # In v0 it is safe until the first pipe.
    policies += [
        Policy(lambda seen: best.predict(seen, deterministic=True)[0], noise) for noise in (0.1, 0.03, 0.01, 0.003)
    ]
    old = [evaluate(policy, "FlapPyBird-v0", 60) for policy in policies]
    assert {result["return"].mean for result in old} == {-1000}
    assert old[0]["score"].mean == 0 < 5 < old[-1]["score"].mean

    new = [evaluate(policy, "FlapPyBird-v1", 60, env_kwargs={"scale_obs": False}) for policy in policies]
    new.append(evaluate(pretrained("FlapPyBird-v1"), "FlapPyBird-v1", 60))
    for metric in ("score", "return"):
        assert (np.diff([result[metric].mean for result in new]) > 0).all()
    for result in new:
        scores = result.episodes["score"]
        np.testing.assert_equal(result.episodes["return"], scores - (scores < 1000))
    assert new[-1]["return"].mean == 1000


@pytest.mark.parametrize(("size", "gap"), [(84, 100), (16, 100), (37, 180), (200, 24)])
def test_the_image_equals_the_plain_model(size, gap):
    env = gymnasium.make("FlapPyBird-v1", obs_type="pixels", obs_size=size, gap=gap, deadly_ceiling=False)
    assert env.observation_space == gymnasium.spaces.Box(0, 255, (size, size, 1), np.uint8)
    tops = [150, 170, 140, 160, 221, 80, 80, 80]
    for policy in (pilot, lambda _: 0, lambda _: 1):
        plain, (image, _), died = PlainFlappy(tops, gap), env.reset(options={"gaps": tops}), False
        while not died and plain.score < 5:
            action = policy(plain.observe())
            image, died = env.step(action)[0], plain.step(action)
            assert np.abs(image - plain.picture(size)).max() < 3  # Each blend rounds down.


def test_one_image_tells_every_height_and_velocity_apart():
    birds = [
        (y, velocity)  # A falling bird has left the greatest height, and a rising one the ground.
        for velocity in range(-9, 11)
        for y in range(-93 + sum(range(velocity + 1)), 380 + min(velocity, 0))
    ]
    batch = gymnasium.make_vec("FlapPyBird-v0", len(birds), obs_type="pixels")
    batch.reset(seed=0)
    batch.states["y"], batch.states["velocity"] = np.transpose(birds)
    assert len({image.tobytes() for image in batch.observe_all()}) == len(birds)


@pytest.mark.parametrize(
    "options", [{"obs_type": "rgb"}, {"obs_size": 64}, {"obs_size": 15, "obs_type": "pixels"}, {"scale_obs": 2}]
)
def test_bad_observation_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gymnasium.make("FlapPyBird-v1", **options)
