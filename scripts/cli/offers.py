"""The commands that go from a log to a policy: `fit`, `estimate`, `decide` and `update`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from pentathlon.scripts.cli.arguments import Out, Seed
from pentathlon.scripts.experiments.flags import split_flags
from pentathlon.scripts.experiments.folders import new_folder, require_new

Run = Annotated[Path, Argument(metavar="RUN", help="A folder that `fit` made")]
LogFile = Annotated[Path, Argument(metavar="LOG", help="A CSV, Excel or Parquet file with a row for each decision")]
Cost = Annotated[list[str] | None, Option(metavar="OFFER=COST", help="An offer's cost, in the reward's unit")]
Eligible = Annotated[
    list[str] | None, Option(metavar="OFFER=COLUMN", help="The yes/no column that says who may get an offer")
]
Cap = Annotated[str | None, Option(help="The most customers who may get a capped offer, such as 500 or 30%")]
Capped = Annotated[list[str] | None, Option(metavar="OFFER", help="An offer that counts towards --cap")]
Gamma = Annotated[float | None, Option(help="How greedy the policy is: by default 1, and 0 makes offers at random")]


def _by_offer(flag: str, words: list[str] | None, read: type) -> dict[str, Any]:
    pairs = [word.rpartition("=") for word in words or ()]
    try:
        if all(offer for offer, _, _ in pairs):
            return {offer: read(value) for offer, _, value in pairs}
    except ValueError:
        pass
    raise BadParameter(
        f"write it as OFFER={'NUMBER' if read is float else 'COLUMN'}, once for each offer", param_hint=flag
    )


def _cap(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        cap = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        cap = -1
    if cap < 0 or (text.endswith("%") and cap >= 1):
        raise BadParameter("write it as a number of customers, or a share below 100%", param_hint="--cap")
    return cap


def _options(context: Context, cost: Cost, eligible: Eligible, learns: bool = False) -> dict[str, Any]:
    from pentathlon.envs.tables.options import FeatureOptions, ReadOptions

    reading = split_flags(context.args, FeatureOptions if learns else ReadOptions)[0]
    return reading | {"cost": _by_offer("--cost", cost, float), "eligible": _by_offer("--eligible", eligible, str)}


def fit(
    context: Context,
    log: LogFile,
    action: Annotated[str, Option(help="The column of the offers that were made")],
    reward: Annotated[str, Option(help="The column of their outcomes; more is better")],
    propensity: Annotated[
        str | None, Option(help="The column of the chance with which each offer was made; by default estimated")
    ] = None,
    id: Annotated[str | None, Option(help="The column of the customers' ids")] = None,
    time: Annotated[str | None, Option(help="A column of dates or numbers; the latest rows are held out")] = None,
    cost: Cost = None,
    eligible: Eligible = None,
    oracle: Annotated[str, Option(help="The model of each offer's reward: one of ContextualBandit's")] = "auto",
    seed: Seed = 0,
    out: Out = None,
) -> None:
    """Learn which offer to make to whom from a log. --drop a,b keeps columns out of the features."""
    from pentathlon.trainers import logs

    if out is None:
        with new_folder(None, f"fit-{log.stem}") as out:  # Only its name is wanted: `save` puts a whole folder there.
            pass
    options = _options(context, cost, eligible, learns=True)
    print(
        logs.fit(
            log,
            action=action,
            reward=reward,
            propensity=propensity,
            id=id,
            time=time,
            oracle=oracle,
            seed=seed,
            out=out,
            **options,
        )
    )
    print(f"\nThe policy then learned from all the rows. It is in {out}")


def estimate(
    context: Context,
    run: Run,
    log: LogFile,
    action: Annotated[str | None, Option(help="The column of offers, if it is not as in `fit`")] = None,
    propensity: Annotated[
        str | None, Option(help="The column of propensities, if it is not as in `fit`; '' estimates them")
    ] = None,
    cost: Cost = None,
    eligible: Eligible = None,
    cap: Cap = None,
    capped: Capped = None,
    gamma: Gamma = None,
) -> None:
    """Estimate what a fitted policy would have earned on another log."""
    from pentathlon.trainers import logs

    options = _options(context, cost, eligible) | {"cap": _cap(cap), "capped": capped, "gamma": gamma}
    print(logs.load(run).estimate(log, action=action, propensity=propensity, **options))


def decide(
    context: Context,
    run: Run,
    customers: Annotated[Path, Argument(metavar="FILE", help="A CSV, Excel or Parquet file of customers")],
    out: Annotated[Path | None, Option(help="The CSV file to write; by default FILE-decisions.csv")] = None,
    cost: Cost = None,
    eligible: Eligible = None,
    cap: Cap = None,
    capped: Capped = None,
    gamma: Gamma = None,
) -> None:
    """Choose an offer for each customer, and record the decisions for `update`."""
    from pentathlon.trainers import logs
    from pentathlon.trainers.logs.operations import REASON

    require_new(out := out or customers.with_name(f"{customers.stem}-decisions.csv"), "--out")
    options = _options(context, cost, eligible) | {"cap": _cap(cap), "capped": capped, "gamma": gamma}
    decisions = logs.load(run).decide(customers, out, **options)
    reasons, lines = decisions[REASON][decisions[REASON] != ""], list(decisions.attrs["notes"])
    if len(reasons):
        first = f"row {reasons.index[0]}, {reasons.iloc[0]}"
        lines.append(f"Rows with no decision: {len(reasons):,}, marked in the column {REASON}. The first is {first}")
    counts = decisions["offer"][decisions[REASON] == ""].value_counts()
    made = ", ".join(f"{offer} {count:,}" for offer, count in counts.items())
    print(*lines, f"Made {counts.sum():,} decisions ({made}). They are in {out}", sep="\n")


def update(
    context: Context,
    run: Run,
    outcomes: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A file with decision_id and the log's reward column")
    ] = None,
    add: Annotated[
        list[str] | None, Option(metavar="OFFER", help="A new offer, or a retired one to bring back")
    ] = None,
    retire: Annotated[list[str] | None, Option(metavar="OFFER", help="An offer to make no more")] = None,
    cost: Cost = None,
    eligible: Eligible = None,
) -> None:
    """Learn from the outcomes of earlier decisions, and change the offers."""
    from pentathlon.trainers import logs

    policy = logs.load(run)
    receipt = policy.update(outcomes, add=add or (), retire=retire or (), **_options(context, cost, eligible))
    if outcomes is not None:
        print(f"Outcomes: {receipt.recorded:,} new, {receipt.repeated:,} already known, {receipt.blank:,} blank")
    for ids, fate in ((receipt.conflicting, "an earlier reward stands"), (receipt.unknown, "no decision has the id")):
        if ids:
            print(f"Left out, as {fate}: {len(ids):,}, such as {ids[0]!r:.60}")
    print(f"The policy is up to date. Its offers: {', '.join(policy.offers)}")
