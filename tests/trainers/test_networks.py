"""The Q-networks: kernels against PyTorch, single steps against whole sequences, images, and users' extractors."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_equal
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, NatureCNN

from pentathlon.trainers import DRQN, PQN, evaluate, load
from pentathlon.trainers.deep.layers import Standardiser, _Scan
from tests.trainers.test_deep import QUICK
from tests.trainers.test_deep_settings import learned

NETWORKS = [
    (DRQN, {"policy": "MlpLstmPolicy"}),
    (DRQN, {"policy": "MlpLstmPolicy", "skip": False, "duelling": False, "net_arch": [7, 6, 5]}),
    (DRQN, {"policy": "MlpPolicy"}),
    (PQN, {"policy": "MlpPolicy", "duelling": True}),
    (PQN, {"policy": "MlpRnnPolicy"}),
    (PQN, {"policy": "MlpRnnPolicy", "memory": 2, "net_arch": [9]}),
]
FAST = {DRQN: QUICK | {"learning_rate": 0.003}, PQN: {"epsilon_span": 2000, "n_steps": 4, "gamma": 0.5}}


def network_and_inputs(trainer, settings):
    policy = trainer(env="CartPole-v1", seed=0, **settings).learn(1200).learners[""].policy
    return policy.network, torch.randn(6, 2, policy.inputs.size, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("trainer", "settings"), NETWORKS)
def test_the_kernels_compute_what_pytorch_does(trainer, settings):
    network, inputs = network_and_inputs(trainer, settings)
    state = torch.zeros(2, network.state_size)
    for step in inputs:
        by_kernels = network.step(step.numpy(), state.numpy())
        with torch.no_grad():
            values, state = network.step(step, state)
        assert_allclose(np.hstack(by_kernels), torch.hstack([values, state]), atol=2e-5)


@pytest.mark.parametrize("window", [0, 3])
def test_drqn_acts_on_the_values_that_it_trains(window):
    network, inputs = network_and_inputs(DRQN, {"window": window})
    state = start = torch.zeros(2, network.state_size)
    with torch.no_grad():
        for step in inputs:
            values, state = network.step(step, state)
        assert_allclose(values, (network(inputs[-window:]) if window else network(inputs, start))[-1], atol=1e-5)


def test_pqn_acts_on_the_values_that_it_trains_across_the_end_of_an_episode():
    network, inputs = network_and_inputs(PQN, {"policy": "MlpRnnPolicy"})
    goes_on = torch.ones(6, 2, 1)
    goes_on[3, 0] = 0
    state = start = torch.linspace(-1, 1, 2 * network.state_size).view(2, -1)
    with torch.no_grad():
        for step, kept, trained in zip(inputs, goes_on, network(inputs, start, goes_on), strict=True):
            values, state = network.step(step, state * kept)
            assert_allclose(values, trained, atol=1e-5)


def test_the_gradient_of_the_recurrence_equals_finite_differences():
    keep, add = torch.rand(2, 5, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).requires_grad_()
    assert torch.autograd.gradcheck(_Scan.apply, (keep, add, torch.ones(3, dtype=torch.float64)))


def test_inputs_are_standardised_by_all_that_was_seen():
    rows = np.random.default_rng(0).normal([1e4, 0, 5, 7], [10, 1e-6, 1, 0], (90, 4)).astype("f")
    standardiser = Standardiser(np.array([True, True, False, True]))
    for part in np.split(rows, [1, 30]):
        standardiser.fit(torch.from_numpy(part))
    scaled = standardiser(rows)
    assert_allclose([scaled[:, :2].mean(0), scaled[:, :2].std(0)], [[0, 0], [1, 1]], atol=1e-3)
    assert_equal(scaled[:, 2:], rows[:, 2:] * [1, 0])


class Spot(gymnasium.Env):
    """Pays for saying which half of the picture is lit; or for the opposite, if there is a `switch` and it is on."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape, dtype=np.uint8, switch=False):
        self.picture, self.switch = spaces.Box(0, 255, shape, dtype), switch
        parts = {"picture": self.picture, "switch": spaces.Discrete(2), "noise": spaces.Box(0, 1, (3,))}
        self.observation_space = spaces.Dict(parts) if switch else self.picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        half, is_on = self.np_random.integers(2, size=2)
        picture = np.zeros(self.picture.shape, self.picture.dtype)
        np.array_split(picture.ravel(), 2)[half][:] = 200
        self.answer = half ^ (is_on and self.switch)
        self.obs = {"picture": picture, "switch": is_on, "noise": np.zeros(3, "f")} if self.switch else picture
        return self.obs, {}

    def step(self, action):
        return self.obs, float(action == self.answer), True, False, {}


def spots(*arguments):
    return gymnasium.vector.SyncVectorEnv([lambda: Spot(*arguments)] * 8, autoreset_mode="SameStep")


@pytest.mark.parametrize("trainer", [DRQN, PQN])
@pytest.mark.parametrize(
    "picture", [((20, 31, 3),), ((4, 9, 9),), ((17, 5),), ((2, 2, 1), np.float32), ((5, 5, 1), np.uint8, True)]
)
def test_pictures_are_convolved_stored_as_they_come_and_resumed(trainer, picture, tmp_path):
    model = trainer(env=spots(*picture), seed=0, **FAST[trainer]).learn(6000 if picture[-1] is True else 1200)
    learner = model.learners[""]
    stored = learner.inputs if trainer is PQN else learner.replay.rings.observations
    assert (model.settings.policy[:3], stored.dtype) == ("Cnn", Spot(*picture).picture.dtype)
    model.save(tmp_path / "m")
    assert_equal(learned(again := load(tmp_path / "m", env=spots(*picture))), learned(model))
    assert evaluate(again.learn(8), Spot(*picture), 30, deterministic=True)["return"].mean == 1


class Corners(BaseFeaturesExtractor):
    def __init__(self, observation_space, width):
        super().__init__(observation_space, width)
        self.linear = torch.nn.Linear(2, width)

    def forward(self, images):
        assert images.shape[1:] == (3, 6, 8)
        assert images.max() <= 1
        return self.linear(images[:, 0, [0, -1], [0, -1]])


@pytest.mark.parametrize("trainer", [DRQN, PQN])
@pytest.mark.parametrize(
    ("picture", "extractor", "arguments"),
    [
        (((6, 8, 3),), Corners, {"width": 5}),
        (((36, 36, 1),), NatureCNN, {"features_dim": 8}),
        (((2, 3), np.float32, True), CombinedExtractor, {}),
    ],
)
def test_an_extractor_written_for_stable_baselines_learns_and_is_passed_again(
    trainer, picture, extractor, arguments, tmp_path
):
    own = {"features_extractor_class": extractor, "features_extractor_kwargs": arguments}
    model = trainer(env=spots(*picture), seed=0, policy_kwargs=own | {"net_arch": [32, 32]}, **without_widths(trainer))
    model.learn(3000 if extractor is CombinedExtractor else 800).save(tmp_path / "m")
    with pytest.raises(ValueError, match="pass features_extractor_class="):
        load(tmp_path / "m")
    again = load(tmp_path / "m", policy_kwargs=own)
    assert_equal(learned(again), learned(model))
    assert extractor is CombinedExtractor or evaluate(again, Spot(*picture), 30, deterministic=True)["return"].mean == 1


def without_widths(trainer):
    return {name: value for name, value in FAST[trainer].items() if name not in ("encoder", "head")}


@pytest.mark.parametrize("trainer", [DRQN, PQN])
def test_a_policy_or_a_keyword_that_does_not_fit_is_refused(trainer):
    with pytest.raises(ValueError, match="needs an image"):
        trainer("CnnPolicy", "CartPole-v1")
    with pytest.raises(ValueError, match="activation_fn"):
        trainer("MlpPolicy", "CartPole-v1", policy_kwargs={"activation_fn": torch.nn.Tanh})
