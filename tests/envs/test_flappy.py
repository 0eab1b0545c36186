import json

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from tests.reference.flappy import PlainFlappy


def pilot(observation):
    return int(observation[1] - observation[2] < 32)


@pytest.mark.parametrize("gap", [100, 90, 180])
def test_it_equals_the_plain_model(gap):
    env, generator, scores = gymnasium.make("FlapPyBird-v0", gap=gap), np.random.default_rng(gap), []
    for game in range(150):
        tops = np.clip(150 + generator.integers(-40, 41, 14).cumsum(), 80, 221).tolist()
        plain, (observation, _), died = PlainFlappy(tops, gap), env.reset(options={"gaps": tops}), False
        noise = [0, 0.003, 0.03, 0.9][game % 4]
        while not died and plain.score < 10:
            assert observation.tolist() == plain.observe()
            action = pilot(observation) ^ (generator.random() < noise) if noise < 0.5 else generator.random() < noise
            observation, reward, died, _, info = env.step(int(action))
            assert (died, reward, info["score"]) == (plain.step(action), -1000 * died, plain.score)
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
