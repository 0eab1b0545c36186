"""`fit`: from a log to a policy, with its value on customers that it did not learn from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pentathlon.envs.tables.column import folded
from pentathlon.envs.tables.encoding import encode
from pentathlon.envs.tables.inference import ID_NAME, fit_encoding
from pentathlon.envs.tables.named import read_times
from pentathlon.envs.tables.options import FeatureOptions
from pentathlon.envs.tables.sheet import Sheet, Source
from pentathlon.files import PathLike
from pentathlon.options import unknown
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers.contextual.oracles import ORACLES
from pentathlon.trainers.logs.comparison import ESTIMATED_PROPENSITIES, compare
from pentathlon.trainers.logs.leaks import outcome_warnings
from pentathlon.trainers.logs.ledger import Ledger
from pentathlon.trainers.logs.log import Columns, read_decisions, split
from pentathlon.trainers.logs.models import LEAST_OUTCOMES, RewardModel, with_estimated_propensities
from pentathlon.trainers.logs.policy import OfferPolicy, require_empty
from pentathlon.trainers.logs.state import State
from pentathlon.trainers.logs.terms import Terms

_LEAST_SIDE = 10


def _repeated_ids(sheet: Sheet, encoding: Mapping[str, Any]) -> list[str]:
    """A warning for each column that may show that a customer has several rows."""
    return [
        f"Warning: {name!r} looks like an id, and its values repeat. If it names the customer, give it as id, "
        "or else one customer lands on both sides of the split and the intervals are too narrow."
        for name in filter(ID_NAME.search, encoding["ids"])
        if len(sheet.column(name).distinct[0]) < len(sheet)
    ]


def fit(
    log: Source,
    *,
    action: str,
    reward: str,
    propensity: str | None = None,
    id: str | None = None,
    time: str | None = None,
    cost: Mapping[Any, float] | None = None,
    eligible: Mapping[Any, str] | None = None,
    oracle: str = "auto",
    seed: int | None = 0,
    out: PathLike | None = None,
    **options: Any,
) -> OfferPolicy:
    """Learn which offer to make to whom.

    A first model learns from 70% of the log and is valued on the rest, in the result's `held_out`. Nothing is chosen
    by that value. The result's own model then learns from all the rows.

    Args:
        log: A file or a DataFrame, with a row for each decision. Every column that is not named here is a feature.
        action: The column of the offers that were made.
        reward: The column of their outcomes: numbers, or yes and no. More is better.
        propensity: The column of the chance with which each offer was made. Without it the chances are estimated.
        id: The column of the customers' ids. Give it if a customer can have several rows.
        time: A column of dates or numbers. The latest rows are then the ones held out.
        cost: By offer, what it costs, in the reward's unit. The policy keeps it.
        eligible: By offer, the yes/no column that says who may get it. The policy keeps it.
        oracle: The name of one of `ContextualBandit`'s oracles.
        seed: Fixes the split, the models and the later decisions.
        out: A new folder to keep the policy and its decisions in. Without one they are in memory until `save`.
        **options: Those of `FeatureOptions`, such as `drop`.

    Raises:
        ValueError: The log cannot be read. The message lists every cause.
    """
    if oracle not in ORACLES:
        raise unknown("oracle", oracle, ORACLES)
    if out is not None:
        require_empty(Path(out))
    columns, seed = Columns(action, reward, propensity, id), checked_seed(seed)
    named = [name for name in (*columns, time) if name is not None]
    if len(set(map(folded, named))) < len(named):
        raise ValueError(f"action, reward, propensity, id and time must be different columns, not {named}")
    sheet = Sheet(log, named, FeatureOptions.from_mapping(options))
    rows, offers = read_decisions(sheet, columns)
    times = None if time is None else read_times(sheet.column(time))
    terms = Terms().changed(offers, {"cost": cost, "eligible": eligible})
    allowed, encoding = terms.eligibility(sheet, offers), fit_encoding(sheet, named)
    rows = rows._replace(contexts=encode(sheet, encoding))
    repeats = _repeated_ids(sheet, encoding) if id is None else []
    del sheet
    pa.default_memory_pool().release_unused()  # Or else Arrow keeps the room that the text took.

    rng = np.random.default_rng(derive(seed, "agent"))
    learned, held = split(rows.customers, times, rng)
    if min(len(np.unique(rows.customers[side])) for side in (learned, held)) < _LEAST_SIDE:
        raise ValueError(f"a split by {time!r} leaves fewer than {_LEAST_SIDE} customers on one side")
    notes, weights, judged = repeats + outcome_warnings(rows, encoding), rows.importances(), rows.take(held)
    if unused := np.count_nonzero(~learned & ~held):
        notes.append(f"So that no customer is on both sides of the split by time, {unused:,} rows were on neither.")
    if propensity is None:
        # The logging policy may have changed with time, and then only the held-out rows tell what it was.
        judged = (
            with_estimated_propensities(rows, rng).take(held)
            if time is None
            else with_estimated_propensities(judged, rng)
        )
        notes.append(ESTIMATED_PROPENSITIES)
    first = RewardModel.fit(rows, weights * learned, len(offers), oracle, rng)
    model = RewardModel.fit(rows, weights, len(offers), oracle, rng)
    if rare := [offer for index, offer in enumerate(offers) if index not in model.oracles]:
        notes.append(
            f"Warning: these offers have fewer than {LEAST_OUTCOMES} rows: {', '.join(map(repr, rare))}. To learn of "
            f"them, decide gives each to 1 customer in {len(offers)}. Correct or retire any that you do not want made."
        )
    held_out = compare(first, judged, None, allowed[held], offers, terms, notes)

    ledger = Ledger(None, rows.contexts.shape[1])
    ledger.keep_log(rows, weights)
    policy = OfferPolicy(State(seed, oracle, encoding, offers, [], columns, terms, held_out, model), ledger)
    if out is not None:
        policy.save(out)
    return policy
