"""`pentathlon report`: a folder that `fit` made, as a section of a report."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pentathlon.scripts.reporting.page import Section
from pentathlon.scripts.reporting.plots import panels, save_figure, verbatim
from pentathlon.trainers import logs
from pentathlon.trainers.common.estimates import Estimate, estimate

_MOST_DRAWN, _MOST_BATCHES = 15, 60


def _intervals(axes: Axes, estimates: dict[str, Estimate]) -> None:
    shown = dict(list(estimates.items())[:_MOST_DRAWN])
    for row, (mean, low, high) in enumerate(shown.values()):
        axes.errorbar(mean, row, xerr=(high - low) / 2, fmt="o", color="C0", capsize=3)
    axes.set_yticks(range(len(shown)), [f"{name:.28}" for name in shown], parse_math=False)
    axes.locator_params(axis="x", nbins=5)
    axes.invert_yaxis()


def held_out_figure(comparison: logs.Comparison) -> Figure:
    """The policies' values, the new policy's leads, and its share of each offer."""
    figure, (values, leads, shares) = panels(["mean reward", "new policy's lead", "new policy's offers, % of rows"])
    named = comparison.named().items()
    _intervals(values, {name: value.doubly_robust for name, (value, _) in named if value.doubly_robust})
    _intervals(leads, {name: lead for name, (_, lead) in named if lead})
    leads.axvline(0, color="black", linewidth=0.8)
    common = pd.Series(comparison.shares).nlargest(_MOST_DRAWN)[::-1]
    shares.barh(range(len(common)), 100 * common)
    shares.set_yticks(range(len(common)), [f"{name:.28}" for name in common.index], parse_math=False)
    return figure


def _since_the_fit(decisions: pd.DataFrame) -> tuple[pd.DataFrame, Figure]:
    """By call of `decide`, or by day if there were many."""
    period, unit = decisions["decision_id"].str.partition("-")[0], "batch"
    if period.nunique() > _MOST_BATCHES:
        period, unit = decisions["made"].dt.floor("D"), "day"
    groups = decisions.groupby(numbers := pd.factorize(period)[0] + 1)
    outcomes = [own["reward"].dropna() for _, own in groups]
    means = [estimate(own) if len(own) else Estimate(np.nan, np.nan, np.nan) for own in outcomes]
    table = pd.DataFrame(
        {
            f"{unit.capitalize()} began (UTC)": groups["made"].first().dt.strftime("%Y-%m-%d %H:%M").tolist(),
            "Decisions": [f"{size:,}" for size in groups.size()],
            "Outcomes": [f"{len(own):,}" for own in outcomes],
            "Mean reward, before costs": [
                str(mean) if len(own) else "" for mean, own in zip(means, outcomes, strict=True)
            ],
        }
    )
    figure, (rewards, offers) = panels(["mean reward of the known outcomes", "offers made, % of decisions"])
    mean, low, high = np.array(means).T
    rewards.errorbar(np.arange(len(means)) + 1, mean, (high - low) / 2, fmt="o-", capsize=3)
    shares = 100 * pd.crosstab(numbers, decisions["offer"], normalize="index")
    for offer in shares.mean().nlargest(10).index:
        offers.plot(shares.index, shares[offer], "o-", label=verbatim(f"{offer:.28}"))
    offers.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for axes in (rewards, offers):
        axes.set_xlabel(unit)
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return table, figure


def policy_section(folder: Path, scratch: Path) -> Section:
    """What `fit` found, and the decisions since. The plots are drawn into `scratch`."""
    policy = logs.load(folder)
    held, decisions = policy.held_out, policy.decisions()
    notes = [f"Offers: {', '.join(policy.offers)}.", held.offers_made(), *held.verdict(), *held.notes]
    caption = f"Held out when the policy was fitted: {held.rows:,} rows of {held.customers:,} customers"
    tables = {caption: held.table(), "The same rows, by each estimator": held.estimators()}
    figures = {"On the held-out rows": held_out_figure(held)}
    if len(decisions):
        tables["Decisions since"], figures["Decisions since"] = _since_the_fit(decisions)
    plots = {name: save_figure(figure, scratch / f"{name}.png") for name, figure in figures.items()}
    return Section(folder.resolve().name, notes, tables, plots, {}, [])
