"""What `pentathlon score` does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pentathlon.envs.tables.options import ReadOptions
from pentathlon.envs.tables.scoring import REASON
from pentathlon.envs.tables.writing import write_csv
from pentathlon.scripts.experiments.flags import split_flags
from pentathlon.scripts.experiments.folders import require_new


def score_file(model: Any, data: Path, out: Path | None, flags: Sequence[str]) -> str:
    """Write the rows of the file `data`, with the `model`'s predictions, to `out`. Returns the text to print."""
    if not hasattr(model, "score"):
        raise ValueError(f"a {type(model).__name__} model cannot score a table")
    require_new(out := out or data.with_name(f"{data.stem}-scored.csv"), "--out")
    scored = model.score(data, **split_flags(flags, ReadOptions)[0])
    reasons, notes = scored[REASON][scored[REASON] != ""], list(scored.attrs["notes"])
    if len(reasons):
        first = f"row {reasons.index[0]}, {reasons.iloc[0]}"
        if len(reasons) == len(scored):
            raise ValueError(f"no row of {data.name} can be read; {first}")
        notes.append(f"Rows that cannot be read: {len(reasons):,}, marked in the column {REASON}. The first is {first}")
    write_csv(scored, out)
    return "\n".join([*notes, f"Scored {len(scored) - len(reasons):,} rows. They are in {out}"])
