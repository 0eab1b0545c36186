"""Settings tuned for the table ids."""

from typing import Any

_LINUCB: dict[str, Any] = {"link": "logistic", "ridge": 8.0, "exploration": 0.7}
_LINEAR_THOMPSON: dict[str, Any] = {"ridge": 30.0, "exploration": 0.15}

TUNED: dict[tuple[str, str], dict[str, Any]] = {
    (trainer, env_id): settings
    for env_id in ("TelcoChurn-v0", "SyntheticChurn-v0", "TableBandit-v0")
    for trainer, settings in (("LinUCB", _LINUCB), ("LinearThompson", _LINEAR_THOMPSON))
}
