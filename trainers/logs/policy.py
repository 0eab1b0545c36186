"""`OfferPolicy`: what `fit` returns, and the folder in which it lives."""

import contextlib
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd

from pentathlon.envs.tables.options import ReadOptions
from pentathlon.envs.tables.scoring import score_table
from pentathlon.envs.tables.sheet import Source
from pentathlon.envs.tables.summary import describe_columns
from pentathlon.files import PathLike
from pentathlon.kernel import Array
from pentathlon.options import unknown
from pentathlon.trainers.logs import operations
from pentathlon.trainers.logs.comparison import Comparison
from pentathlon.trainers.logs.ledger import Ledger, Receipt
from pentathlon.trainers.logs.state import LEDGER_FILE, POLICY_FILE, State
from pentathlon.trainers.logs.terms import Terms, as_list


def require_empty(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} is not empty: choose another folder for the policy")


def _version(folder: Path) -> tuple[int, int]:
    facts = (folder / POLICY_FILE).stat()
    return facts.st_ino, facts.st_mtime_ns


class OfferPolicy:
    """Chooses an offer for each customer, and keeps its decisions until their outcomes arrive.

    `fit` and `load` make one. A policy in a folder follows the updates that other processes make there.

    Args:
        state: What it knows.
        ledger: Its log and decisions.
    """

    def __init__(self, state: State, ledger: Ledger) -> None:
        self._latest, self._ledger, self._updating = state, ledger, threading.Lock()
        self._folder: Path | None = None
        self._version: tuple[int, int] | None = None

    @property
    def _state(self) -> State:
        if self._folder is not None and (version := _version(self._folder)) != self._version:
            self._latest, self._version = State.read(self._folder / POLICY_FILE), version
        return self._latest

    @property
    def offers(self) -> list[str]:
        """The offers that it may make."""
        state = self._state
        return [offer for offer in state.offers if offer not in state.retired]

    @property
    def held_out(self) -> Comparison:
        """What the held-out rows of its log said in `fit`."""
        return self._state.held_out

    def __str__(self) -> str:
        return f"{describe_columns(self._state.encoding)}\n\nHeld out from the log. {self.held_out}"

    def _repr_html_(self) -> str:
        return self.held_out._repr_html_()

    def score(self, data: Source, **options: Any) -> pd.DataFrame:
        """The rows of `data` with the best offer and each offer's expected reward, net of its cost.

        Nothing is explored or recorded, and eligibility plays no part. Offers with too few outcomes are left out.

        Args:
            data: A file, a DataFrame, or the dict of one customer.
            **options: Those of `ReadOptions`.
        """
        state = self._state
        known = [index for index in state.model.oracles if state.offers[index] not in state.retired]
        if not known:
            raise ValueError("no offer has enough outcomes yet to be scored")

        def expected(contexts: Array) -> Array:
            return np.asarray(state.model.predict(contexts) - state.terms.costs(state.offers))[:, known]

        return score_table(
            data, state.encoding | {"actions": [state.offers[one] for one in known]}, expected, **options
        )

    def estimate(
        self, log: Source, *, action: str | None = None, propensity: str | None = None, **options: Any
    ) -> Comparison:
        """What the policy would have earned on a log that it did not learn from.

        Args:
            log: A file or a DataFrame with the columns that `fit` was given, apart from the time.
            action: Its column of offers, if that is not as in `fit`.
            propensity: Its column of propensities, if that is not as in `fit`. With "" they are estimated.
            **options: Those of `Terms`, for this call only, and of `ReadOptions`.
        """
        state = self._state
        columns = state.columns._replace(action=action or state.columns.action)
        if propensity is not None:
            columns = columns._replace(propensity=propensity or None)
        return operations.estimate(state, self._ledger, log, columns, *_parted(state, options))

    def decide(self, customers: Source, out: PathLike | None = None, **options: Any) -> pd.DataFrame:
        """Choose an offer for each customer, and record the decisions.

        Args:
            customers: A file, a DataFrame, or the dict of one customer.
            out: A new CSV file to write the decisions to. If it is not written, as after a crash, the same call
                returns the same decisions.
            **options: Those of `Terms`, for this call only, and of `ReadOptions`.

        Returns:
            For each row: its ids, ``offer``, ``propensity`` and ``decision_id``; or else ``why_not_decided``.
        """
        terms, reading = _parted(state := self._state, options)
        return operations.decide(state, self._ledger, customers, terms, None if out is None else Path(out), reading)

    def update(
        self,
        outcomes: Source | None = None,
        *,
        add: str | Sequence[Any] = (),
        retire: str | Sequence[Any] = (),
        cost: Mapping[Any, float] | None = None,
        eligible: Mapping[Any, str | None] | None = None,
        **options: Any,
    ) -> Receipt:
        """Record outcomes, change the offers, and learn anew from the log and every outcome so far.

        Args:
            outcomes: A table with ``decision_id`` and the log's reward column. A decision keeps its first reward.
            add: New offers, or retired ones to bring back.
            retire: Offers to make no more.
            cost: By offer, its cost from now on.
            eligible: By offer, its yes/no column from now on, or None to open it to everyone.
            **options: Those of `ReadOptions`.
        """
        receipt, folder = Receipt(0, 0, [], [], 0), self._folder
        with self._updating, contextlib.nullcontext() if folder is None else filelock.FileLock(folder / ".update.lock"):
            state = operations.with_changes(
                self._state, as_list(add), as_list(retire), {"cost": cost, "eligible": eligible}
            )
            if outcomes is not None:
                receipt = operations.settle(
                    self._ledger, outcomes, state.columns.reward, ReadOptions.from_mapping(options)
                )
            state = operations.relearned(state, self._ledger)
            if folder is not None:
                state.write(folder / POLICY_FILE)
            self._latest = state
        return receipt

    def decisions(self) -> pd.DataFrame:
        """Every decision so far: its id, time, customer, offer, propensity, and its reward or NaN."""
        return self._ledger.decisions()

    def save(self, folder: PathLike) -> None:
        """Copy the policy and its decisions to a new `folder`, whole or not at all. It then goes on there."""
        require_empty(target := Path(folder).resolve())
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".tmp", f".{target.name}.", target.parent) as scratch:
            self._state.write((draft := Path(scratch, target.name)) / POLICY_FILE)
            self._ledger.copy_to(draft / LEDGER_FILE)
            if target.exists():
                target.rmdir()
            draft.rename(target)
        self._ledger, self._folder = Ledger(target / LEDGER_FILE, len(self._latest.encoding["mean"])), target


def _parted(state: State, options: Mapping[str, Any]) -> tuple[Terms, ReadOptions]:
    terms = {name: value for name, value in options.items() if name in Terms.field_names()}
    for name in options.keys() - terms.keys() - set(ReadOptions.field_names()):
        raise unknown("option", name, Terms.field_names() + ReadOptions.field_names())
    return state.terms.changed(state.offers, terms), ReadOptions(
        **{name: options[name] for name in options.keys() - terms.keys()}
    )


def is_policy(folder: PathLike) -> bool:
    """Whether `fit` made the `folder`."""
    return Path(folder, POLICY_FILE).is_file() and not Path(folder, "model.zip").exists()


def load(folder: PathLike) -> OfferPolicy:
    """Open the policy that `fit` or `save` left in a `folder`."""
    if not is_policy(folder):
        raise FileNotFoundError(f"{folder} is not a folder that `fit` made: it has no {POLICY_FILE}")
    path = Path(folder).resolve()
    version, state = _version(path), State.read(path / POLICY_FILE)
    policy = OfferPolicy(state, Ledger(path / LEDGER_FILE, len(state.encoding["mean"])))
    policy._folder, policy._version = path, version
    return policy
