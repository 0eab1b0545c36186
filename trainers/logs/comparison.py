"""A new policy beside the logging policy and each constant offer, and what may be concluded."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pentathlon.exports import html_tables
from pentathlon.kernel import Array
from pentathlon.trainers.common.estimates import Estimate
from pentathlon.trainers.logs.allocation import chances_under, offer_chances
from pentathlon.trainers.logs.estimators import Estimator, Value
from pentathlon.trainers.logs.log import Log
from pentathlon.trainers.logs.models import RewardModel
from pentathlon.trainers.logs.terms import Terms

ESTIMATED_PROPENSITIES = (
    "The propensities are estimated from the features. That assumes that the features hold everything that decided "
    "who got which offer. If they do not, these values are biased, and their intervals do not show it."
)
_MOST_REASONS = 6


@dataclasses.dataclass(frozen=True)
class Comparison:
    """What a log says of a policy. Print it for the tables and the verdict."""

    rows: int
    customers: int
    policy: Value
    """The new policy, making its best offers."""
    exploring: Value
    """The new policy as `decide` runs it."""
    logged: Estimate
    """What the logging policy earned."""
    constants: dict[str, Value]
    """By offer, the policy that makes it wherever the terms allow, and a random one of the others elsewhere."""
    lead_over_log: Estimate | None
    leads: dict[str, Estimate]
    """By offer, the lead over its constant policy. The log must cover both."""
    shares: dict[str, float]
    """By offer, how often the new policy makes it."""
    notes: list[str]

    def named(self) -> dict[str, tuple[Value, Estimate | None]]:
        """Each policy's value, and the new policy's lead over it, under its name in the table."""
        return {
            "New policy": (self.policy, None),
            "New policy, exploring": (self.exploring, None),
            "Logging policy": (Value(self.rows, doubly_robust=self.logged), self.lead_over_log),
        } | {f"Always {offer}": (value, self.leads.get(offer)) for offer, value in self.constants.items()}

    def table(self) -> pd.DataFrame:
        """Each policy's doubly robust value, as text."""
        return pd.DataFrame(
            {
                "Policy": name,
                "Mean reward": str(value.doubly_robust or "no estimate"),
                "New policy's lead": str(lead or ""),
                "Effective sample size": f"{value.effective_sample_size:,.0f}",
            }
            for name, (value, lead) in self.named().items()
        )

    def estimators(self) -> pd.DataFrame:
        """The new policy's value by each estimator, as text."""
        names = {"doubly_robust": "Doubly robust", "snips": "Self-normalised IPS", "ips": "IPS"}
        names["direct"] = "Direct method (the interval omits the model's error)"
        return pd.DataFrame(
            {"Estimator": name, "New policy's mean reward": str(getattr(self.policy, key) or "no estimate")}
            for key, name in names.items()
        )

    def verdict(self) -> list[str]:
        """Sentences that say whether the new policy's leads are beyond chance, and why any value is missing."""
        missing = {name: value.problem for name, (value, _) in self.named().items() if value.problem}
        said = [f"No estimate for {name!r}, as {problem}." for name, problem in list(missing.items())[:_MOST_REASONS]]
        if len(missing) > _MOST_REASONS:
            said.append(f"{len(missing) - _MOST_REASONS} more constant offers have no estimate.")
        if self.lead_over_log is not None:
            said.append(_judged(self.lead_over_log, "the logging policy"))
        if self.leads:
            # A lead over all of them must be a lead over each, so picking the closest costs no confidence.
            ranks = {offer: (lead.high >= 0, lead.low > 0, lead.mean) for offer, lead in self.leads.items()}
            closest = min(ranks, key=ranks.__getitem__)
            every = "every constant offer" + " that the log covers" * (len(self.leads) < len(self.constants))
            lead = self.leads[closest]
            said.append(_judged(lead, every if lead.low > 0 else f"always choosing {closest}"))
        return said

    def offers_made(self) -> str:
        """A sentence with the share of each offer."""
        shares = (f"{offer} {share:.1%}" for offer, share in self.shares.items() if share)
        return f"The new policy's offers: {', '.join(shares)}."

    def _title(self) -> str:
        return f"Mean reward per decision, with 95% intervals, on {self.rows:,} rows of {self.customers:,} customers"

    def _repr_html_(self) -> str:
        return html_tables({self._title(): self.table()}, [self.offers_made(), *self.verdict(), *self.notes])

    def __str__(self) -> str:
        title = f"{self._title()}:"
        tables = [self.table(), *([] if self.policy.problem else [self.estimators()])]
        return "\n\n".join(
            [title, *map(_aligned, tables), "\n".join([self.offers_made(), *self.verdict(), *self.notes])]
        )


def _judged(lead: Estimate, other: str) -> str:
    if lead.low > 0:
        return f"The new policy is ahead of {other}, beyond chance."
    if lead.high < 0:
        return f"The new policy is behind {other}, beyond chance."
    return f"The difference between the new policy and {other} is within chance."


def _aligned(table: pd.DataFrame) -> str:
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def compare(
    model: RewardModel,
    log: Log,
    predicted: Array | None,
    allowed: Array,
    offers: Sequence[str],
    terms: Terms,
    notes: list[str],
) -> Comparison:
    """Value the policy of a `model` on a `log` that it did not learn from.

    Args:
        model: The policy's reward model.
        log: The decisions, with their propensities.
        predicted: Cross-fitted rewards [row, offer] for the estimators, or None for the model's own.
        allowed: Whether each row may get each offer.
        offers: Their names.
        terms: The costs, the cap and `gamma`.
        notes: For the reader.
    """
    if barred := np.count_nonzero(~allowed.any(axis=1)):
        raise ValueError(f"{barred:,} rows are eligible for no offer: leave one open to everyone, such as no offer")
    own = model.predict(log.contexts)
    estimator = Estimator(log, own if predicted is None else predicted, terms.costs(offers))
    greedy, exploring = (offer_chances(model, own, allowed, offers, terms, explores) for explores in (False, True))
    policy, constants, leads = estimator.value(greedy), {}, {}
    for index in np.flatnonzero(allowed.any(axis=0)).tolist():
        preference = np.where(allowed, np.arange(len(offers)) == index, -np.inf)
        constants[offers[index]] = estimator.value(constant := chances_under(preference, None, offers, terms))
        if not (policy.problem or constants[offers[index]].problem):
            leads[offers[index]] = estimator.lead(greedy, constant)
    if terms.cost:
        notes = [*notes, "Rewards are net of costs."]
    if terms.eligible or terms.capped:
        notes = [*notes, "The constant offers keep to the limits too, by choosing at random. The log need not have."]
    return Comparison(
        rows=len(log.actions),
        customers=estimator.customers,
        policy=policy,
        exploring=estimator.value(exploring),
        logged=estimator.logged(),
        constants=constants,
        lead_over_log=None if policy.problem else estimator.lead(greedy, None),
        leads=leads,
        shares=dict(zip(offers, greedy.mean(axis=0).tolist(), strict=True)),
        notes=notes,
    )
