"""Self-play against a growing pool of best responses, and how exploitable its players are."""

from pathlib import Path
from typing import Any

from pentathlon.scripts.bench.runner import Row
from pentathlon.trainers import evaluate, pretrained
from pentathlon.trainers.common.catalogue import trainer_class

GAME, ROLES = "HideAndSeek-v1", ("seeker", "hider")
PATIENCE = 3


def _steps_to_capture(players: dict[str, Any], boards: int, seed: int) -> float:
    return evaluate(players, GAME, boards, seed=seed)["length"].mean


def league(seed: int, steps: int, response_steps: int, most_rounds: int, boards: int, folder: Path) -> Row:
    """Train in rounds until `PATIENCE` of them bring no less exploitable pair. The least exploitable one is saved.

    Exploitability is how much longer a new hider lasts against our seeker than our hider does against a new seeker.
    """
    model: Any = trainer_class("self-play")(GAME, seed=seed)
    rounds: list[Row] = []
    best = 0
    while len(rounds) < min(most_rounds, best + 1 + PATIENCE):
        model.learn(steps, reset_num_timesteps=False)
        ours = {role: model.policy(role) for role in ROLES}
        row = {"steps": model.steps_trained, "ours": _steps_to_capture(ours, boards, seed)}
        for role in ROLES:
            response = model.best_response(role, response_steps)
            row[role] = _steps_to_capture(ours | {role: response}, boards, seed)
            model.add_opponent(role, response)
        rounds.append(row | {"exploitability": row["hider"] - row["seeker"]})
        if rounds[-1]["exploitability"] <= rounds[best]["exploitability"]:
            best = len(rounds) - 1
            model.save(folder / "model.zip", resumable=False)
    return {"rounds": rounds}


def exploit(seed: int, shipped_for: str, steps: int, boards: int) -> Row:
    """The steps to capture when a new `PQN` learns each role against the pair that ships for an id."""
    pair, lengths = pretrained(shipped_for), {}
    for role, other in (ROLES, ROLES[::-1]):
        env_id, options = f"{role.title()}-v1", {"opponent": pair.policy(other)}
        response = trainer_class("pqn")(env=env_id, env_kwargs=options, seed=seed).learn(steps)
        lengths[role] = evaluate(response, env_id, boards, seed=seed, env_kwargs=options)["length"].mean
    return lengths
