"""What a policy knows, and its file: a zip of JSON and arrays, as a checkpoint is."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import numpy as np
import pydantic

from pentathlon.streams import derive
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.saved_model import reporting_damage
from pentathlon.trainers.logs.comparison import Comparison
from pentathlon.trainers.logs.log import Columns
from pentathlon.trainers.logs.models import RewardModel
from pentathlon.trainers.logs.terms import Terms

POLICY_FILE, LEDGER_FILE = "policy.zip", "ledger.sqlite"
_COMPARISON = pydantic.TypeAdapter(Comparison)
_PLAIN = ("seed", "oracle", "encoding", "offers", "retired")


@dataclasses.dataclass(frozen=True)
class State:
    """It is replaced whole, so a decision never meets half an update."""

    seed: int
    oracle: str
    encoding: dict[str, Any]
    offers: list[str]
    """Every offer that there has been. None ever moves."""
    retired: list[str]
    columns: Columns
    terms: Terms
    held_out: Comparison
    model: RewardModel

    def rng(self, purpose: Any, *keys: int) -> np.random.Generator:
        return np.random.default_rng(derive(self.seed, purpose, *keys))

    def write(self, path: Path) -> None:
        manifest = {name: getattr(self, name) for name in _PLAIN} | {
            "columns": self.columns._asdict(),
            "terms": self.terms.to_json()[0],
            "held_out": _COMPARISON.dump_python(self.held_out, mode="json"),
        }
        checkpoint.write(path, manifest, self.model.arrays())

    @classmethod
    def read(cls, path: Path) -> Self:
        manifest, arrays = checkpoint.read(path)
        with reporting_damage(ValueError):
            model = RewardModel.restored(arrays, manifest["oracle"], len(manifest["encoding"]["mean"]))
            return cls(
                **{name: manifest[name] for name in _PLAIN},
                columns=Columns(**manifest["columns"]),
                terms=Terms.from_mapping(manifest["terms"]),
                held_out=_COMPARISON.validate_python(manifest["held_out"]),
                model=model.with_offers(len(manifest["offers"])),
            )
