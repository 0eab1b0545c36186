"""`SelfPlay`: a Q-learner for each role of a game, which also meets earlier opponents."""

import copy
from typing import Any

import numpy as np

from pentathlon.kernel import Array
from pentathlon.options import unknown
from pentathlon.streams import derive, uniform
from pentathlon.trainers.common.checkpoint import Arrays, nest, under
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.common.spaces import role_of
from pentathlon.trainers.deep.actor import Chance, QPolicy
from pentathlon.trainers.deep.learner import Tick
from pentathlon.trainers.deep.opponents import OpponentPool
from pentathlon.trainers.deep.roles import RoleTrainer
from pentathlon.trainers.deep.settings import LEARNERS, ORIGINAL, QSettings, SelfPlaySettings
from pentathlon.trainers.deep.weights import load_weights, weights


class SelfPlay(RoleTrainer[SelfPlaySettings]):
    """Trains every role of a game at once, each with its own `DRQN` or `PQN` learner.

    Agents whose names differ only in a last number, such as ``seeker_0`` and ``seeker_1``, share a role and a network.
    The roles learn independently, as in Tampuu et al. (2017), "Multiagent Cooperation and Competition with Deep
    Reinforcement Learning".

    Args:
        env: A game's id, a PettingZoo parallel environment, or a batch from `make_batch`.
        **arguments: `policy_kwargs`, as in Stable-Baselines3; `device`, where PyTorch keeps the networks (``"cpu"`` by
            default); the arguments of `Trainer`; and any field of `SelfPlaySettings`.
    """

    Settings = SelfPlaySettings
    plays_games = True
    presets = {"original": ORIGINAL} | {name: {"learner": name} for name in LEARNERS}

    def __init__(self, env: Any, **arguments: Any) -> None:
        # Each learner's tuned settings are the preset of its name.
        if arguments.get("learner") in tuple(LEARNERS) and not (arguments.get("preset") or isinstance(env, EnvInfo)):
            arguments["preset"] = arguments["learner"]
        super().__init__(env, **arguments)

    @property
    def learner_settings(self) -> QSettings:
        return self.settings.of_learner()

    def setup(self) -> None:
        super().setup()
        settings, roles = self.settings, self.env_info.roles
        for role in settings.frozen:
            if role not in roles:
                raise unknown("role to freeze", role, roles)
        # Each role's pool plays a block of the environments or, if they are too few, a share of the episodes.
        self._block = int(self.env_info.num_envs * settings.past_share / len(roles))
        self._pools: dict[str, OpponentPool] = {}
        for index, (role, agent_indices) in enumerate(roles.items()):
            if settings.past_share and role not in settings.frozen:
                players = self._block * len(agent_indices)
                rows = slice(index * players, (index + 1) * players) if self._block else slice(None)
                self._pools[role] = pool = OpponentPool(self.learners[role], rows, settings.snapshots)
                pool.learns[rows] = not self._block

    def _after_episodes(self, ended: Array) -> None:
        if self._block or not self._pools:
            return
        stream, share = next(iter(self.learners.values())).stream[0], self.settings.past_share / len(self.learners)
        for env_index in np.flatnonzero(ended):
            replaced = int(min(uniform(stream) / share, len(self.learners)))
            for index, role in enumerate(self.learners):
                if role in self._pools:
                    self._pools[role].learns.reshape(len(ended), -1)[env_index] = index != replaced

    def _act(self, role: str, obs: Array, masks: Array | None, chance: Chance) -> Array:
        frozen = role in self.settings.frozen
        actions = super()._act(role, obs, masks, self.learners[role].policy.chance if frozen else chance)
        if pool := self._pools.get(role):
            pool.stand_in(obs, masks, actions)
        return actions

    def _absorb(self, role: str, transitions: Transitions, next_masks: Array | None, tick: Tick) -> None:
        learner, pool, every = self.learners[role], self._pools.get(role), self.settings.snapshot_every
        over = transitions.terminated | transitions.truncated | ~transitions.valid
        if role in self.settings.frozen:
            learner.states[over] = 0
        elif pool is None:
            learner.absorb(transitions, next_masks, tick)
        else:
            learner.absorb(transitions._replace(valid=transitions.valid & pool.learns), next_masks, tick)
            pool.states[over[pool.rows]] = 0
            if tick.after // every > tick.before // every:
                pool.renew(tick.after // every)

    def abandon_episodes(self) -> None:
        super().abandon_episodes()
        for pool in self._pools.values():
            pool.states[:] = 0

    def best_response(self, role: str, steps: int, env: Any = None) -> QPolicy:
        """Train a new player of one role against the other roles as they are now. This model does not change.

        How well that player does shows how exploitable the others are.

        Args:
            role: The role to train.
            steps: How long to train it.
            env: Another copy of the game to train on. It is needed only if this model's cannot be made again.

        Returns:
            The new player, to `evaluate` or to pass to `add_opponent`.
        """
        self.policy(role)
        role, info = role_of(role), self.env_info
        others = [other for other in self.learners if other != role]
        own = EnvInfo.of(info.recipe.make(info.num_envs) if env is None else env)
        own.adapt_to(info)
        seed = derive(self.seed, "agent", len(info.roles) + list(info.roles).index(role), self.steps_trained)
        rival = SelfPlay(
            own, seed=seed, device=self.device, **vars(self.settings) | {"frozen": others, "past_share": 0}
        )
        for other in others:
            load_weights(rival.learners[other].online, weights(self.policy(other).network))
        return rival.learn(steps).policy(role)

    def add_opponent(self, role: str, policy: QPolicy) -> None:
        """Add a best response to the opponent pool of a role, for good. Best responses play half of the pool's games.

        Args:
            role: The role that the opponent plays.
            policy: From `best_response`.
        """
        self.policy(role)
        if (pool := self._pools.get(role_of(role))) is None:
            raise ValueError(f"{role} has no opponent pool: it needs a past_share above 0, and must not be frozen")
        own, given = (
            {name: one.shape for name, one in weights(player.network).items()} for player in (pool.policy, policy)
        )
        if own != given:
            raise ValueError(f"the opponent must have the same network as this model's {role}")
        pool.best_responses.append(copy.deepcopy(weights(policy.network)))

    def get_arrays(self, resumable: bool) -> Arrays:
        arrays = super().get_arrays(resumable)
        for index, role in enumerate(self.learners):
            if resumable and role in self._pools:
                arrays |= nest(f"past_{index}", self._pools[role].arrays())
        return arrays

    def set_arrays(self, saved: Arrays) -> None:
        super().set_arrays(saved)
        for index, role in enumerate(self.learners):
            if role in self._pools:
                self._pools[role].restore(under(f"past_{index}", saved))
