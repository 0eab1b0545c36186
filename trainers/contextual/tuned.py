"""Settings tuned for the table ids."""

from typing import Any

_NOISY = {"noisy_exploration": 50.0}
ONLINE: dict[str, dict[str, Any]] = {
    "LinUCB": {"link": "logistic", "ridge": 8.0, "exploration": 0.7} | _NOISY,
    "LinearThompson": {"link": "logistic", "ridge": 8.0, "exploration": 0.2} | _NOISY,
    "ContextualBandit": {"oracle": "logistic"} | _NOISY,
}
"""For the most reward during training, which is how the two churn ids are judged."""

_OWN_TABLE: dict[str, dict[str, Any]] = {
    "LinUCB": {"min_exploration": 10.0, "ridge": 20.0},
    "LinearThompson": {"min_exploration": 10.0, "ridge": 20.0},
    "ContextualBandit": {"min_exploration": 10.0},
}
"""On a user's table only the final model counts, and its predictions must hold for every action on every row."""

TUNED: dict[tuple[str, str], dict[str, Any]] = {
    (trainer, env_id): settings | (_OWN_TABLE[trainer] if env_id == "TableBandit-v0" else {})
    for env_id in ("TelcoChurn-v0", "SyntheticChurn-v0", "TableBandit-v0")
    for trainer, settings in ONLINE.items()
}
