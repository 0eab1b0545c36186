"""On the v1 ids the return is the reward per customer."""

import gymnasium
import numpy as np
import pytest

from pentathlon.envs import make_batch
from pentathlon.envs.churn.synthetic import draw_customers
from tests.reference.churn import reward_per_customer

TABLE, _, CHANCES = draw_customers(3000)
LEFT = np.random.default_rng(0).random(len(CHANCES)) < CHANCES
PROBLEMS = {
    "TelcoChurn": ({"data": TABLE.assign(Churn=np.where(LEFT, "Yes", "No"))}, LEFT),
    "SyntheticChurn": ({"rows": len(CHANCES)}, CHANCES),
}
POLICIES = {
    "flags everyone": CHANCES >= 0,
    "tosses a coin": np.arange(len(CHANCES)) % 2 == 0,
    "flags nearly any risk": CHANCES > 0.1,
    "flags no one": CHANCES > 1,
    "is best under balanced draws": CHANCES.mean() < CHANCES,
    "flags only the surest": CHANCES > 0.7,
    "is best": CHANCES > 0.5,
}


def mean_return(env_id, options, flagged, episodes=200_000):
    batch = make_batch(env_id, episodes, **options)
    batch.reset(seed=0)
    return batch.step(flagged[batch.states["row"]].astype(int))[1].mean()


@pytest.mark.parametrize("name", PROBLEMS)
def test_v1_ranks_policies_by_their_reward_per_customer_and_v0_does_not(name):
    options, truth = PROBLEMS[name]
    metric = {policy: reward_per_customer(truth, flagged) for policy, flagged in POLICIES.items()}
    v0, v1 = (
        {policy: mean_return(f"{name}-{version}", options, flagged) for policy, flagged in POLICIES.items()}
        for version in ("v0", "v1")
    )
    assert v1 == pytest.approx(metric, abs=0.008)
    assert sorted(v1, key=v1.get) == sorted(metric, key=metric.get)
    assert (max(v0, key=v0.get), max(v1, key=v1.get)) == ("is best under balanced draws", "is best")


def test_every_episode_pays_the_reward_of_its_own_customer():
    env, flagged = gymnasium.make("TelcoChurn-v1", **PROBLEMS["TelcoChurn"][0]), POLICIES["tosses a coin"]
    for seed in range(300):
        env.reset(seed=seed)
        row = env.states["row"][0]
        assert env.step(int(flagged[row]))[1] == reward_per_customer([LEFT[row]], [flagged[row]])


@pytest.mark.parametrize("name", PROBLEMS)
def test_v1_with_balanced_draws_is_v0(name):
    options, flagged = PROBLEMS[name][0], POLICIES["is best"]
    balanced = mean_return(f"{name}-v1", options | {"balanced": True}, flagged, 1000)
    assert balanced == mean_return(f"{name}-v0", options, flagged, 1000)
