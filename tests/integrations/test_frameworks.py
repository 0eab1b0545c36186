"""The examples of docs/frameworks.md, run as written against the real libraries."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from numpy.testing import assert_equal
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from pentathlon.trainers import RandomAgent, evaluate
from tests.support import ROOT

EXAMPLES = dict(
    re.findall(r"^## (.*?)\n.*?```python\n(.*?)```", (ROOT / "docs/frameworks.md").read_text("utf-8"), re.S | re.M)
)
# Other people's libraries warn of their own dependencies' deprecations.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
heavy = pytest.mark.integration


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs an example, checks that an optimizer really moved some weights, and returns the example's variables."""
    monkeypatch.chdir(tmp_path)

    def run(title):
        weights, names = [], {"__name__": "__main__"}

        def note(optimizer, *_):
            weights.append(sum(one.detach().double().sum() for one in optimizer.param_groups[0]["params"]).item())

        with register_optimizer_step_pre_hook(note), register_optimizer_step_post_hook(note):
            exec(compile(EXAMPLES[title], title, "exec"), names)
        assert np.isfinite(weights).all()
        assert weights[::2] != weights[1::2]
        return names

    return run


def test_every_example_has_a_test():
    assert [title for title in EXAMPLES if f'run("{title}")' not in Path(__file__).read_text("utf-8")] == []


def test_ppo_learns_to_seek_through_our_adapter_and_repeats_itself(run):
    first, again = (run("Stable-Baselines3")["model"] for _ in range(2))
    assert all(map(torch.equal, first.policy.parameters(), again.policy.parameters()))
    options = {"episodes": 250, "deterministic": False, "env_kwargs": {"encode": True}}
    chance = RandomAgent("Seeker-v0", env_kwargs={"encode": True}, seed=0)
    trained, untrained = (evaluate(model, "Seeker-v0", **options) for model in (first, chance))
    assert trained["caught"].low > 0.95
    assert trained["length"].high < untrained["length"].low / 4


@heavy
def test_dqn_trains_on_subprocesses(run):
    assert len(run("Stable-Baselines3 in subprocesses")["model"].ep_info_buffer) > 10


def test_recurrent_ppo(run):
    assert run("RecurrentPPO")["model"].num_timesteps == 1024


def test_maskable_ppo_takes_only_legal_actions(run):
    buffer = run("MaskablePPO")["model"].rollout_buffer
    masks, actions = buffer.action_masks.reshape(-1, 5), buffer.actions.ravel().astype(int)
    assert masks[np.arange(len(actions)), actions].all()
    assert actions.any()
    assert not masks.all()


@heavy
def test_a_loop_with_vector_wrappers_records_a_video(run):
    assert len(run("A loop of your own")["lengths"]) > 10
    assert next(Path("videos").glob("*.mp4")).stat().st_size > 10_000


@heavy
def test_supersuit(run):
    assert run("SuperSuit")["model"].observation_space.shape == (2 * 74 + 2,)


@heavy
def test_torchrl_sees_each_episodes_true_end_and_the_next_ones_start(run):
    moves = run("TorchRL")["moves"]
    ended = moves["next", "terminated"][..., 0]
    assert ended.sum() > 8
    assert_equal(moves["next", "reward"][..., 0].numpy(), -1000 * ended.numpy())
    start = gymnasium.make("FlapPyBird-v0").reset()[0][0]
    assert (moves["observation"][:, 1:, 0][ended[:, :-1]] == start).all()
    assert (moves["next", "observation"][..., 0][ended] == moves["observation"][..., 0][ended] - 4).all()


@heavy
@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using")
def test_torchrl_plays_a_game_on_after_one_hider_is_out(run):
    moves = run("TorchRL with a game")["moves"]
    playing, ended = moves["hider", "mask"], moves["next", "done"][:, 0]
    assert ended.sum() > 5
    assert (playing.sum(dim=1) == 1).any()
    assert playing[1:][ended[:-1]].all()


@pytest.mark.rllib
def test_rllib(run):
    result = run("RLlib")["result"]
    assert result["env_runners"]["num_episodes"] > 0
    assert gymnasium.__version__ == "1.2.2"


@pytest.mark.rllib
def test_rllib_trains_a_policy_for_each_role(run):
    learners = run("RLlib with a policy for each role")["result"]["learners"]
    assert min(learners[role]["num_module_steps_trained"] for role in ("seeker", "hider")) > 0
