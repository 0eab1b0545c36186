"""Adds a model's predictions to the rows of a table."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pentathlon.envs.tables.encoding import column_names, encode
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.envs.tables.sheet import Sheet, Source
from pentathlon.kernel import Array

REASON = "why_not_scored"


def score_table(
    data: Source, encoding: Mapping[str, Any], expected: Callable[[Array], Array], **options: Any
) -> pd.DataFrame:
    """The rows of `data` with ``best_action``, ``expected_reward_<action>`` and ``why_not_scored``.

    A row that cannot be read has only the last of these. The result's ``attrs["notes"]`` tell of unknown categories.

    Args:
        data: The table.
        encoding: The model's, with the names of its `actions`.
        expected: Gives the rewards [row, action] that the model expects for features [row, feature].
        **options: Those of `ReadOptions`.

    Raises:
        ValueError: The table as a whole cannot be read.
    """
    sheet = Sheet(data, column_names(encoding["columns"]), ReadOptions.from_mapping(options))
    features, reasons = encode(sheet, encoding), sheet.reasons()
    rewards, is_read, actions = expected(features), reasons == "", encoding["actions"]
    added = {"best_action": np.where(is_read, np.array(actions, object)[rewards.argmax(axis=1)], "")}
    for action, column in zip(actions, rewards.T, strict=True):
        added[f"expected_reward_{action}"] = np.where(is_read, column, np.nan)
    added[REASON] = reasons
    if clash := set(added) & set(sheet.frame.columns):
        raise ValueError(f"{sheet.name} already has a column {min(clash)!r}: rename or remove it")
    scored = sheet.frame.assign(**added)
    scored.attrs["notes"] = sheet.notes
    return scored
