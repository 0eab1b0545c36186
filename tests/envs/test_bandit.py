import gymnasium
import numpy as np
import pytest


def test_each_machine_pays_its_payout_at_its_rate_and_regret_is_exact():
    batch = gymnasium.make_vec("CandyBandit-v0", 60_000, probabilities=[0.1, 0.5, 1], payouts=[30, -2, 0.5])
    batch.reset(seed=0)
    _, rewards, terminated, truncated, info = batch.step(np.arange(60_000) % 3)
    assert terminated.all()
    assert not truncated.any()
    assert [set(rewards[machine::3]) for machine in range(3)] == [{0, 30}, {0, -2}, {0.5}]
    assert (rewards != 0).reshape(-1, 3).mean(axis=0) == pytest.approx([0.1, 0.5, 1], abs=0.01)
    assert info["final_info"]["regret"][:3] == pytest.approx([0, 4, 2.5])
    assert info["_regret"].all()  # A reset reports the same keys as a step.
    assert batch.reward_range == (-2, 30)


def test_every_machine_that_ties_with_the_best_is_optimal():
    env = gymnasium.make("CandyBandit-v0", probabilities=[0.1, 0.3, 0.2999], payouts=[3, 1, 1])
    env.reset()
    assert [env.step(machine)[4]["optimal"] for machine in (2, 1, 0)] == [False, True, True]
    assert env.reset()[1] == {"regret": 0, "optimal": False}


def test_pulls_need_no_reset_between_them():
    env = gymnasium.make("CandyBandit-v0", probabilities=[1])
    env.reset()
    assert [env.step(0)[1] for _ in range(3)] == [1, 1, 1]


@pytest.mark.parametrize(
    "options",
    [{"payouts": [1, 2]}, {"probabilities": [1.1]}, {"probabilities": []}, {"payouts": [float("inf")] * 6}],
)
def test_bad_machines_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gymnasium.make("CandyBandit-v0", **options)
