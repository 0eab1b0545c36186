"""The SQLite file that holds a policy's log, its decisions and their outcomes. Each change is one transaction."""

import contextlib
import re
import secrets
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pentathlon.kernel import Array
from pentathlon.trainers.logs.log import Log, customer_keys

_SCHEMA = """
CREATE TABLE log (records BLOB NOT NULL);
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY, batch TEXT NOT NULL, made INTEGER NOT NULL, customer TEXT, offer TEXT NOT NULL,
    propensity REAL NOT NULL, features BLOB NOT NULL, reward REAL
);
CREATE TABLE unwritten (digest TEXT PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL);
"""
_ID = "batch || '-' || number"
_REWARD = "SELECT reward FROM decisions WHERE number = ? AND batch = ?"
_UNWRITTEN = f"""SELECT offer, propensity, {_ID}, reward FROM unwritten JOIN decisions ON number BETWEEN first AND last
WHERE digest = ? ORDER BY number"""
_SETTLED = f"""SELECT coalesce(customer, {_ID}), offer, features, reward FROM decisions
WHERE reward NOTNULL ORDER BY number"""
_WAIT_SECONDS, _PART_BYTES = 600, 2**24
_DECISION_ID = re.compile(r"(d[0-9a-f]{8})-(\d{1,18})")


class Batch(NamedTuple):
    """Decisions that were made together. Each array has a row for each."""

    offers: Array
    propensities: Array
    ids: list[str]


class Receipt(NamedTuple):
    """What became of the rows of a table of outcomes."""

    recorded: int
    """New outcomes."""
    repeated: int
    """Outcomes that were already known."""
    conflicting: list[str]
    """Decisions that already had another reward, which they keep."""
    unknown: list[str]
    """Ids of no decision in this ledger."""
    blank: int
    """Rows with no reward yet."""


class Ledger:
    """Any number of threads and processes may share one.

    Args:
        path: An existing ledger, or None for a new one in memory.
        size: The number of features.
    """

    def __init__(self, path: Path | None, size: int) -> None:
        if path is not None and not path.is_file():
            raise FileNotFoundError(f"{path} is missing: it holds the policy's log and decisions")
        self._name, self._size, self._lock = path or "the ledger", size, threading.Lock()
        numbers = [("action", "<i4"), ("reward", "<f8"), ("weight", "<f8"), ("customer", "<u8")]
        self._record = np.dtype([("context", "<f4", (size,)), *numbers])
        self._db = sqlite3.connect(path or ":memory:", _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        if path is None:
            self._db.executescript(_SCHEMA)

    @contextlib.contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                self._db.execute(f"BEGIN {kind}")
                yield self._db
        except sqlite3.Error as error:
            raise OSError(f"{self._name} cannot be used: {error}") from error

    def copy_to(self, path: Path) -> None:
        with self._lock, contextlib.closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)
            copy.execute("PRAGMA journal_mode = WAL")  # A commit then waits for the disk once, and readers never wait.

    def keep_log(self, log: Log, weights: Array) -> None:
        columns = log.contexts, log.actions, log.rewards, weights, log.customers
        step = _PART_BYTES // self._record.itemsize
        with self._transaction() as db:
            for first in range(0, len(weights), step):
                part = np.rec.fromarrays([column[first : first + step] for column in columns], self._record)
                db.execute("INSERT INTO log VALUES (?)", (part.tobytes(),))

    def record(
        self, contexts: Array, customers: Array | None, choose: Callable[[int], tuple[Array, Array]], digest: str | None
    ) -> Batch:
        """Make and keep a decision for each of the `contexts`.

        Args:
            contexts: [row, feature]
            customers: Their ids, if they have any.
            choose: Gives the offers' names and their propensities, from the number of the first decision.
            digest: Of the request, if a file is to be written. Until it is, the same request gets the same decisions.
        """
        with self._transaction() as db:
            if rows := digest and db.execute(_UNWRITTEN, (digest,)).fetchall():
                offers, propensities, ids, rewards = zip(*rows, strict=True)
                if all(reward is None for reward in rewards):  # Or else the file was written after all.
                    return Batch(np.array(offers, object), np.array(propensities), list(ids))
            (first,) = db.execute("SELECT coalesce(max(number), 0) + 1 FROM decisions").fetchone()
            (names, chances), numbers = choose(first), range(first, first + len(contexts))
            batch, who = f"d{secrets.token_hex(4)}", [None] * len(contexts) if customers is None else customers
            features = map(np.ndarray.tobytes, contexts.astype("<f4", copy=False))
            db.executemany(
                f"INSERT INTO decisions VALUES (?, '{batch}', {int(time.time())}, ?, ?, ?, ?, NULL)",
                zip(numbers, who, names, chances.tolist(), features, strict=True),
            )
            if digest:
                db.execute("REPLACE INTO unwritten VALUES (?, ?, ?)", (digest, first, numbers[-1]))
        return Batch(names, chances, [f"{batch}-{number}" for number in numbers])

    @contextlib.contextmanager
    def writing(self, digest: str) -> Iterator[None]:
        """Keeps other writers waiting while the file of a request is written, and then notes that it is."""
        with self._transaction() as db:
            yield
            db.execute("DELETE FROM unwritten WHERE digest = ?", (digest,))

    def settle(self, ids: Array, rewards: Array) -> Receipt:
        """Give the decisions of these `ids` their `rewards`, unless they have one."""
        recorded, repeated, conflicting, unknown, given = 0, 0, [], [], ~np.isnan(rewards)
        with self._transaction() as db:
            for name, reward in zip(ids[given], rewards[given].tolist(), strict=True):
                batch, number = parts.groups() if (parts := _DECISION_ID.fullmatch(name.lower())) else ("", 0)
                found = db.execute(_REWARD, (number, batch)).fetchone()
                if found is None:
                    unknown.append(name)
                elif found[0] is None:
                    db.execute("UPDATE decisions SET reward = ? WHERE number = ?", (reward, number))
                    recorded += 1
                elif found[0] == reward:
                    repeated += 1
                else:
                    conflicting.append(name)
        return Receipt(recorded, repeated, conflicting, unknown, int((~given).sum()))

    def experience(self, offers: Sequence[str]) -> tuple[Log, Array]:
        """The log and then the decisions that have outcomes, without propensities; and each row's weight.

        Our own decisions depend on nothing that is hidden from the model, so they all weigh the same.
        """
        with self._transaction("DEFERRED") as db:
            logged = db.execute("SELECT records FROM log ORDER BY rowid")
            parts = [np.frombuffer(part, self._record) for (part,) in logged]
            settled = db.execute(_SETTLED)
            while rows := settled.fetchmany(_PART_BYTES // self._record.itemsize):
                customers, names, features, rewards = zip(*rows, strict=True)
                contexts = np.frombuffer(b"".join(features), "<f4").reshape(-1, self._size)
                actions = pd.Index(offers).get_indexer(pd.Index(names))
                keys = customer_keys(np.array(customers, object))
                parts.append(np.rec.fromarrays([contexts, actions, rewards, np.ones(len(rows)), keys], self._record))
        context, action, reward, weight, customer = (
            np.concatenate([part[name] for part in parts]) for name in self._record.names or ()
        )
        return Log(context, action, reward, np.ones(len(weight)), customer), weight

    def decisions(self) -> pd.DataFrame:
        with self._transaction("DEFERRED") as db:
            rows = db.execute(f"SELECT {_ID}, made, customer, offer, propensity, reward FROM decisions ORDER BY number")
            table = pd.DataFrame(rows.fetchall(), columns=["decision_id", *(one[0] for one in rows.description[1:])])
        return table.astype({"reward": float}).assign(made=pd.to_datetime(table["made"], unit="s", utc=True))
