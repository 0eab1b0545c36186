"""A practitioner's whole path, from a CSV file to scores."""

import csv
import shutil
from pathlib import Path

import pandas as pd

from tests.support import ROOT

TRAIN = "train TableBandit-v0 --data plans.csv --target plan --drop customer --rewards [[2,0,0],[0,2,0],[-1,0,3]]"


def test_training_reports_on_held_out_rows_and_the_model_scores_a_new_file(command):
    shutil.copy(ROOT / "tests" / "plans.csv", ".")
    assert "On the 6 held-out rows" in command(f"{TRAIN} --steps 300 --decisions --out run")
    command(f"{TRAIN} --steps 500 --resume --out run")
    assert pd.read_csv("run/decisions.csv")["step"].tolist() == list(range(1, 501))
    assert pd.read_csv("run/confusion.csv", index_col=0).sum(axis=1).to_dict() == {"'=pro": 2, "basic": 2, "plus": 2}
    assert "On the 6 held-out rows" in command("eval run --episodes 10")

    new = pd.read_csv("plans.csv").head(4).assign(balance=-5.5)
    new.to_csv("labelled.csv", index=False)
    assert "On the 4 rows" in command("eval run --episodes 10 --data labelled.csv")
    new.drop(columns="plan").to_csv("new.csv", index=False, sep=";")
    command("score run new.csv")
    scored = pd.read_csv("new-scored.csv")
    assert scored["best_action"].tolist() == ["basic", "plus", "'=pro", "basic"]
    assert (scored["note"][0], scored["balance"][0]) == ("'=1+1", -5.5)
    for path in ("new-scored.csv", "run/confusion.csv", "run/decisions.csv"):
        cells = [cell for row in csv.reader(Path(path).read_text("utf-8-sig").splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert "exists" in command("score run new.csv", status=2)
    new.assign(region="East").to_csv("east.csv", index=False)
    assert "column 'region', row 2: 'East'" in command("score run east.csv", status=2)
