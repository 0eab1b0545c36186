import numpy as np
import pettingzoo
import pytest
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs import make_batch
from pentathlon.envs.contest.matches import match, win_shares
from pentathlon.envs.contest.players import BayesianPlayer, CopycatPlayer, CountingPlayer
from pentathlon.streams import new_stream
from pentathlon.trainers import CheckpointError, ThresholdRegression, evaluate, load, pretrained
from pentathlon.trainers.common.foreign_batches import GameCopies
from pentathlon.trainers.contest.network import QUANTILES, SAMPLE, adam_step, forward, loss_and_gradient, new_network
from tests.trainers.tampering import setting, tampered

GAME = "CandyContest-v0"
SMALL = {"n_machines": 10, "max_cycles": 100}


def small(**settings):
    return ThresholdRegression(GAME, env_kwargs=SMALL, seed=0, **{"n_envs": 4, "train_every": 32} | settings)


def drawn(count):
    rng, samples, network = np.random.default_rng(0), np.zeros(count, SAMPLE), new_network(new_stream(0)[0])
    samples["features"] = rng.normal(size=samples["features"].shape)
    samples["target"], samples["weight"] = rng.random(count), rng.random(count)
    network["last"] = rng.normal(0, 0.1, network["last"].shape)
    return network, samples


def outputs_of(network, features):
    records = pretrained(GAME).policy().new_records(1, 1)
    records["features"] = features
    forward(network[0], records[0])
    return records["outputs"][0]


def test_the_gradient_is_that_of_the_loss_of_the_network_that_plays():
    network, samples = drawn(8)
    loss, gradient = loss_and_gradient(network, samples)
    misses = samples["target"][:, None] - [outputs_of(network, features) for features in samples["features"]]
    pinball = np.maximum(QUANTILES * misses, (QUANTILES - 1) * misses)
    assert loss == pytest.approx((samples["weight"][:, None] * pinball).mean(), rel=1e-4)
    for name in network.dtype.names:
        moved, length = network.copy(), np.linalg.norm(gradient[name])
        moved[name] += 1e-3 * gradient[name] / length
        assert (loss_and_gradient(moved, samples)[0] - loss) / 1e-3 == pytest.approx(length, rel=0.03)


def test_the_outputs_become_the_quantiles_of_the_targets():
    network, samples = drawn(1000)
    samples["features"], moments = 0, np.zeros((2, network.view(np.float32).size), np.float32)
    for count in range(1, 200):
        adam_step(network, loss_and_gradient(network, samples)[1], moments, count, 0.01)
    assert_allclose(outputs_of(network, 0), QUANTILES, atol=0.04)


@pytest.mark.parametrize("n_players", [2, 3])
def test_training_teaches_it_to_read_its_rivals(n_players):
    options, rivals = {"n_machines": 20, "max_cycles": 300}, [BayesianPlayer(0.75)] * (n_players - 1)
    model = ThresholdRegression(GAME, env_kwargs=options | {"n_players": n_players}, seed=0)
    if n_players == 2:
        assert win_shares(match([model, *rivals], 100, **options))[:, 0].mean() < 0.5
    candy = match([model.learn(100_000), *rivals], 100, **options)
    assert (candy[:, 0] - candy[:, 1]).mean() > 4


@pytest.mark.parametrize(("rival", "least"), [(BayesianPlayer, 0.9), (CopycatPlayer, 0.5), (CountingPlayer, 0.5)])
def test_the_shipped_model_wins(rival, least):
    assert win_shares(match([pretrained(GAME), rival()], 40, seed=7))[:, 0].mean() > least


def test_it_plays_the_same_from_dictionaries_as_in_a_compiled_match():
    model = pretrained(GAME)

    class ByName:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            actions, state = model.predict({"player_0": observation}, state)
            return actions["player_0"], state

        prediction_stream = model.policy().prediction_stream

    assert_equal(*(match([one, BayesianPlayer()], 5, **SMALL) for one in (model, ByName())))


def test_all_three_kinds_of_rival_are_met_in_their_shares():
    model = small(n_envs=256, bayesian_share=0.6, past_share=0.3).learn(1)
    learners, rivals = model.get_arrays(resumable=True)["seats"]["network"].T
    assert not learners.any()
    assert_allclose([(rivals < 0).mean(), (rivals > 0).mean()], [0.6, 0.3], atol=0.1)


def test_games_stepped_in_turn_teach_what_a_batch_does():
    games = [pettingzoo.make("parallel", GAME, **SMALL) for _ in range(3)]
    batch = make_batch(GAME, 3, autoreset_mode="SameStep", **SMALL)
    models = [ThresholdRegression(env, seed=0).learn(900) for env in (GameCopies(games), batch)]
    assert_equal(*(model.get_arrays(resumable=True)["samples"] for model in models))
    with pytest.raises(ValueError, match="same options"):
        ThresholdRegression(GameCopies([*games, pettingzoo.make("parallel", GAME, decay=0.5, **SMALL)]))


@pytest.mark.parametrize("resumable", [True, False])
def test_it_trains_on_in_another_batch_and_with_another_buffer(resumable, tmp_path):
    small().learn(1010).save(tmp_path / "m", resumable=resumable)
    for changes in ({"env": make_batch(GAME, 3, **SMALL)}, {"buffer_size": 7}, {"buffer_size": 10**6}):
        model = load(tmp_path / "m", **changes)
        before = model.get_arrays(resumable=False)["network"].copy()
        assert model.learn(1000).get_arrays(resumable=False)["network"] != before


@pytest.mark.parametrize(("name", "change"), [("seats", setting("network", 9)), ("n_samples", setting(..., -1))])
def test_a_damaged_index_is_refused(name, change, tmp_path):
    with pytest.raises(CheckpointError, match="out of range"):
        load(tampered(small().learn(50), tmp_path, f"model/{name}", change))


def test_another_game_or_decay_is_refused():
    with pytest.raises(ValueError, match="only CandyContest"):
        ThresholdRegression(pettingzoo.make("parallel", "classic/rps-v2"))
    with pytest.raises(ValueError, match="decay"):
        evaluate(pretrained(GAME), GAME, 1, env_kwargs={"decay": 0.5})
