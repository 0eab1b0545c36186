"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Id = Annotated[str, Argument(metavar="ID", help="An id from `pentathlon list`, or any Gymnasium or PettingZoo id")]
ModelName = Annotated[
    str, Argument(metavar="RUN_OR_MODEL", help="A run folder, a checkpoint, or an id for its shipped model")
]
Algo = Annotated[str | None, Option(help="An algorithm from `pentathlon list`; by default the id's own")]
Out = Annotated[Path | None, Option(help="The folder to write to; by default one under runs/")]
Seed = Annotated[int, Option(min=0, help="The random seed")]
Episodes = Annotated[int | None, Option(min=1, help="Episodes of an evaluation; the default depends on the id")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes; by default one for each core")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster; `local` starts one")]
MaxSteps = Annotated[int, Option(min=1, help="Cut each evaluation episode off after this many steps")]
Deterministic = Annotated[
    bool | None,
    Option("--deterministic/--stochastic", help="Take the best action, or sample one; by default as the model prefers"),
]
