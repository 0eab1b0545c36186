"""The terms on which offers are made: costs, eligibility, a cap, and how much to explore."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from pentathlon.envs.tables.levels import level_key
from pentathlon.envs.tables.named import read_numbers
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.kernel import Array
from pentathlon.options import Options, option, unknown


def offer_named(name: object, offers: Sequence[str]) -> str:
    """The one of `offers` that `name` means, whatever its letter case."""
    for offer in offers:
        if name == offer or level_key(name) == level_key(offer):
            return offer
    raise unknown("offer", name, offers)


def as_list(names: object) -> list[Any]:
    """One name or several, as a list."""
    return list(names) if isinstance(names, list | tuple | set) else [names]


@dataclasses.dataclass(frozen=True)
class Terms(Options):
    """The terms on which offers are made."""

    cost: dict[str, float] = option({}, "By offer, what it costs, in the reward's unit")
    eligible: dict[str, str] = option({}, "By offer, the yes/no column that says who may get it")
    cap: float | None = option(None, "The most customers who may get a capped offer; below 1, a share of them", 0)
    capped: tuple[str, ...] = option((), "The offers that count towards the cap")
    gamma: float = option(1.0, "How greedy the policy is; 0 makes offers at random", 0, 1e9)

    def check(self) -> None:
        if not all(map(math.isfinite, self.cost.values())):
            raise ValueError(f"a cost must be a finite number, not {self.cost}")
        if (self.cap is None) == bool(self.capped):
            raise ValueError("cap and capped go together: give the cap, and name the offers that count towards it")
        if self.cap is not None and self.cap > 1 and self.cap % 1:
            raise ValueError(f"cap must be a whole number of customers, or a share below 1, not {self.cap}")

    def changed(self, offers: Sequence[str], changes: Mapping[str, Any]) -> Self:
        """These terms under some `changes`. Any of the `offers` that those do not name keeps its cost and column."""
        changes = {name: value for name, value in changes.items() if value is not None}
        for name in changes.keys() & {"cost", "eligible"}:
            if not isinstance(changes[name], Mapping):
                raise ValueError(f"{name} must be a dict by offer, not {changes[name]!r:.80}")
            merged = getattr(self, name) | {offer_named(key, offers): one for key, one in changes[name].items()}
            changes[name] = {offer: value for offer, value in merged.items() if value not in (None, "")}
        if "capped" in changes:
            changes["capped"] = [offer_named(name, offers) for name in as_list(changes["capped"])]
        return self.from_mapping(vars(self) | changes) if changes else self

    def costs(self, offers: Sequence[str]) -> Array:
        """The cost of each of the `offers`."""
        return np.array([self.cost.get(offer, 0.0) for offer in offers])

    def eligibility(self, sheet: Sheet, offers: Sequence[str], retired: Sequence[str] = ()) -> Array:
        """Whether each row of `sheet` may get each of the `offers`. A blank means no, and none gets the `retired`."""
        allowed = np.tile([offer not in retired for offer in offers], (len(sheet), 1))
        for offer in self.eligible.keys() - set(retired):
            answers = read_numbers(column := sheet.column(self.eligible[offer]), required=False)
            column.flag(np.abs(answers * (1 - answers)) > 0, "is neither yes nor no")
            allowed[:, offers.index(offer)] = answers == 1
        return allowed

    def places(self, customers: int) -> int:
        """How many of so many `customers` may get a capped offer."""
        if self.cap is None:
            return customers
        return min(customers, math.floor(self.cap * customers + 1e-9 if self.cap < 1 else self.cap))
