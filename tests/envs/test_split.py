"""Whatever is done to a table, no row that a model was trained on is ever served as a held-out one."""

import shutil

import gymnasium
import numpy as np
import pandas as pd
import pytest

from pentathlon.trainers import evaluate, load
from tests.support import ROOT

CASES = ROOT / "tests" / "cases"
GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": GENERATOR.normal(size=600).round(4),
        "visits": GENERATOR.integers(5, size=600),
        "town": GENERATOR.choice(["Ayr", "Bath", "Cork"], 600),
        "y": GENERATOR.integers(2, size=600),
    }
).drop_duplicates("x")


def served(table, split, **options):
    """The problem, and the values of x in its rows."""
    problem = gymnasium.make("TableBandit-v0", data=table, target="y", split=split, **options).problem
    place = problem.feature_names.index("x")
    x = problem.features[:, place] * problem.encoding["scale"][place] + problem.encoding["mean"][place]
    return problem, set(np.rint(x * 10_000).astype(int))


CHANGES = {
    "sorted": TABLE.sort_values("x"),
    "shortened": TABLE[100:],
    "grown": pd.concat([TABLE.assign(x=TABLE["x"] + 5.00004)[:9], TABLE]),
    "doubled": pd.concat([TABLE, TABLE]),
    "relabelled": TABLE.assign(y=TABLE["y"].to_numpy()[::-1]),
    "columns reversed": TABLE.iloc[:, ::-1],
    "saved again": TABLE.assign(
        x=TABLE["x"] * (1 + 1e-15), visits=TABLE["visits"].map("{}.0".format), town=TABLE["town"].str.upper()
    ),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("keeps_encoding", [True, False])
def test_no_change_to_the_table_moves_a_row_across(change, keeps_encoding):
    problem, trained = served(TABLE, "train")
    held_out = served(CHANGES[change], "test", encoding=problem.encoding if keeps_encoding else None)[1]
    assert not trained & held_out
    assert len(held_out) > 80


def test_a_dropped_column_does_not_part_copies_of_a_row():
    doubled = CHANGES["doubled"].assign(id=np.arange(2 * len(TABLE)))
    assert not served(doubled, "train", drop="id")[1] & served(doubled, "test", drop="id")[1]


def test_a_search_validates_on_training_rows_that_it_does_not_fit():
    (problem, fit), (_, validation), (_, train) = (served(TABLE, split) for split in ("fit", "validation", "train"))
    assert (fit | validation, fit & validation) == (train, set())
    assert problem.evaluation_options(problem.tuning_options({"split": "train"})) == {"split": "validation"}


@pytest.mark.parametrize("first", range(0, 200, 8))
def test_a_tiny_table_has_test_rows_and_trains_on_every_class(first):
    tiny = TABLE[first : first + 8].assign(y=[0] * 7 + [1])
    assert served(tiny, "test")[1]
    assert set(served(tiny, "train")[0].constants.cases["label"]) == {0, 1}


def test_a_model_of_format_1_keeps_its_split_or_refuses(tmp_path):
    shutil.copy(CASES / "noise.csv", path := tmp_path / "noise.csv")
    model, options = load(CASES / "noise-format-1.zip"), {"data": path, "split": "test"}
    problem = gymnasium.make("TableBandit-v0", target="y", encoding=model.encoding, **options).problem
    counts = problem.confusion(model.predict(problem.features, deterministic=True)[0])
    assert counts.tolist() == [[14, 15], [15, 16]]  # As that release reported.
    pd.read_csv(path).sort_values("x0").to_csv(path, index=False)
    with pytest.raises(ValueError, match="held-out rows are unknown"):
        evaluate(model, "TableBandit-v0", 10, env_kwargs=options)
