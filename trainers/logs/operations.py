"""What a policy does with a table: value itself on a log, decide for customers, and learn from outcomes."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pentathlon.envs.tables.encoding import column_names, encode
from pentathlon.envs.tables.levels import level_key
from pentathlon.envs.tables.named import read_ids, read_numbers
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.envs.tables.sheet import Sheet, Source
from pentathlon.envs.tables.writing import write_csv
from pentathlon.kernel import Array
from pentathlon.trainers.logs.allocation import draw, offer_chances
from pentathlon.trainers.logs.comparison import ESTIMATED_PROPENSITIES, Comparison, compare
from pentathlon.trainers.logs.ledger import Ledger, Receipt
from pentathlon.trainers.logs.log import MAX_OFFERS, Columns, read_decisions
from pentathlon.trainers.logs.models import RewardModel, cross_fitted_rewards, with_estimated_propensities
from pentathlon.trainers.logs.state import State
from pentathlon.trainers.logs.terms import Terms, offer_named

DECISION_ID, REASON = "decision_id", "why_not_decided"
_SEEN_SHARE = 0.1


def _open(state: State, source: Source, named: Sequence[str | None], terms: Terms, options: ReadOptions) -> Sheet:
    eligibility = [column for offer, column in terms.eligible.items() if offer not in state.retired]
    needed = [*filter(None, named), *eligibility, *column_names(state.encoding["columns"])]
    return Sheet(source, dict.fromkeys(needed), options)


def estimate(
    state: State, ledger: Ledger, source: Source, columns: Columns, terms: Terms, options: ReadOptions
) -> Comparison:
    sheet = _open(state, source, columns, terms, options)
    log, offers = read_decisions(sheet, columns, state.offers)
    allowed = terms.eligibility(sheet, offers, [*state.retired, *offers[len(state.offers) :]])
    log, notes, rng = log._replace(contexts=encode(sheet, state.encoding)), sheet.notes, state.rng("evaluation")
    sheet.check()
    del sheet
    # In a table of few profiles rows are equal by chance, but then they have copies within the log as well.
    hashes, copies = np.unique(log.fingerprints(), return_counts=True)
    seen = np.isin(hashes[copies == 1], ledger.experience(state.offers)[0].fingerprints()).sum() / len(log.actions)
    if seen > _SEEN_SHARE:
        notes.append(
            f"Warning: {seen:.0%} of these rows equal rows that the policy learned from. "
            "If they are the same decisions, its value and its leads are too high."
        )
    predicted = cross_fitted_rewards(log, len(offers), state.oracle, rng)
    if columns.propensity is None:
        log = with_estimated_propensities(log, rng)
        notes.append(ESTIMATED_PROPENSITIES)
    return compare(state.model.with_offers(len(offers)), log, predicted, allowed, offers, terms, notes)


def _require_new(out: Path) -> None:
    if out.exists():
        raise FileExistsError(f"{out} exists: choose another file for the decisions")


def decide(
    state: State, ledger: Ledger, source: Source, terms: Terms, out: Path | None, options: ReadOptions
) -> pd.DataFrame:
    sheet, id_column = _open(state, source, [state.columns.id], terms, options), state.columns.id
    contexts, allowed = encode(sheet, state.encoding), terms.eligibility(sheet, state.offers, state.retired)
    carried = {} if id_column is None else {id_column: read_ids(sheet.column(id_column))}
    reasons = sheet.reasons()
    reasons[(reasons == "") & ~allowed.any(axis=1)] = "the customer is eligible for no offer"
    if id_column is not None and len(sheet) > 1:
        readable = np.flatnonzero(reasons == "")
        reasons[readable[pd.Index(carried[id_column][readable]).duplicated()]] = "an earlier row has this customer"
    decided = reasons == ""
    customers = None if id_column is None else carried[id_column][decided]
    for name in filter(sheet.__contains__, state.encoding["ids"]):
        cells, codes = sheet.column(name).distinct
        carried[name] = np.array(cells, object)[codes]
    if id_column is not None and isinstance(source, pd.DataFrame) and id_column in source:
        carried[id_column] = source[id_column].to_numpy()  # In its own type, so that it joins again.
    index, notes = pd.Index(sheet.findings.row_names), sheet.notes
    del sheet

    made = {"offer": np.full(len(index), "", object), "propensity": np.full(len(index), np.nan)}
    made[DECISION_ID], digest = made["offer"].copy(), None
    if decided.any():
        contexts, allowed = (contexts, allowed) if decided.all() else (contexts[decided], allowed[decided])
        if out is not None:
            request = repr((state.offers, terms, customers is None or customers.tolist())).encode()
            digest = hashlib.sha256(request + hashlib.sha256(contexts.data).digest() + allowed.tobytes()).hexdigest()
        chances = offer_chances(state.model, state.model.predict(contexts), allowed, state.offers, terms, True)
        is_capped = np.array([offer in terms.capped for offer in state.offers])

        def choose(first: int) -> tuple[Array, Array]:
            if out is not None:  # The same command may have written it meanwhile.
                _require_new(out)
            chosen = draw(chances, is_capped, terms.places(len(chances)), state.rng("prediction", first))
            return np.array(state.offers, object)[chosen], chances[np.arange(len(chosen)), chosen]

        for column, values in zip(made.values(), ledger.record(contexts, customers, choose, digest), strict=True):
            column[decided] = values
    decisions = pd.DataFrame(carried | made | {REASON: reasons}, index)
    decisions.attrs["notes"] = notes
    if out is not None:
        if digest is None:
            raise ValueError(f"no row can be decided; row {index[0]}, {reasons[0]}")
        with ledger.writing(digest):
            _require_new(out)
            write_csv(decisions if carried else decisions.reset_index(names="row"), out)
    return decisions


def settle(ledger: Ledger, source: Source, reward: str, options: ReadOptions) -> Receipt:
    if isinstance(source, pd.DataFrame) and not len(source):
        return Receipt(0, 0, [], [], 0)
    sheet = Sheet(source, [DECISION_ID, reward], options)
    cells, codes = sheet.column(DECISION_ID).distinct
    ids, rewards = np.array([cell.strip() for cell in cells], object)[codes], read_numbers(sheet.column(reward), False)
    sheet.check()
    return ledger.settle(ids, np.where(ids == "", np.nan, rewards))


def with_changes(state: State, add: Sequence[Any], retire: Sequence[Any], terms: Mapping[str, Any]) -> State:
    """The `state` with offers added or retired, and other `terms`."""
    offers = list(state.offers)
    for name in add:
        if not level_key(name):
            raise ValueError("a new offer needs a name")
        if level_key(name) not in map(level_key, offers):
            offers.append(str(name).strip())
    added, gone = ({offer_named(name, offers) for name in names} for names in (add, retire))
    retired = [offer for offer in offers if offer in (set(state.retired) - added) | gone]
    if len(retired) == len(offers) or len(offers) > MAX_OFFERS:
        raise ValueError(f"a policy needs an offer that is not retired, and can have {MAX_OFFERS} in all")
    model = state.model.with_offers(len(offers))
    return dataclasses.replace(
        state, offers=offers, retired=retired, terms=state.terms.changed(offers, terms), model=model
    )


def relearned(state: State, ledger: Ledger) -> State:
    """The `state` with a model of every outcome in the `ledger`."""
    log, weights = ledger.experience(state.offers)
    if len(weights) == state.model.counts.sum():
        return state
    model = RewardModel.fit(log, weights, len(state.offers), state.oracle, state.rng("agent", len(weights)))
    return dataclasses.replace(state, model=model)
