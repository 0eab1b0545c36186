"""Tables as people save them: each is read as the clean one is, or refused with its cause."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

from pentathlon.envs.tables.levels import level_numbers
from pentathlon.envs.tables.sheet import Sheet
from tests.support import OPTIONS, ROOT

CLEAN = (ROOT / "tests" / "plans.csv").read_text(encoding="utf-8")
FRAME = pd.read_csv(ROOT / "tests" / "plans.csv", dtype=str, keep_default_na=False)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        if not isinstance(content, pd.DataFrame):
            (tmp_path / "saved.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
            content = tmp_path / "saved.csv"
        return gymnasium.make("TableBandit-v0", **OPTIONS["TableBandit-v0"] | {"data": content} | options).problem

    return read


def with_cell(column, value, row=3):
    changed = FRAME.copy()
    changed.loc[row, column] = value
    return changed.to_csv(index=False)


def test_the_clean_table_is_read_as_meant(read):
    problem = read(CLEAN)
    assert problem.feature_names == [
        "age",
        "note=calls, often",
        "note=none",
        "region=South",
        "region=Zürich West",
        "spend",
    ]
    assert problem.classes == ["=pro", "basic", "plus"]
    ages = FRAME["age"].astype(float)
    assert problem.features[:, 0] == pytest.approx((ages - ages.mean()) / ages.std(ddof=0), abs=1e-6)
    assert problem.features[7, -1] == 0  # A missing number is the mean.
    assert_equal(problem.constants.rewards, np.eye(3))


SAVED = {
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "upper case": CLEAN.upper(),
    "mixed case": with_cell("plan", "BASIC"),
    "a loose accent": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}", 1),
    "padding": FRAME.map(lambda cell: f" {cell}  ").rename(columns=lambda name: f" {name} ").to_csv(index=False),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,,,,\n", 3) + "\n \n",
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "column order": FRAME.iloc[:, ::-1].to_csv(index=False),
    "N/A": with_cell("spend", "N/A", row=7),
    "a DataFrame": pd.read_csv(ROOT / "tests" / "plans.csv"),
}


@pytest.mark.parametrize("form", SAVED)
def test_other_ways_of_saving_give_the_same_environment(read, form):
    ours, clean = read(SAVED[form]), read(CLEAN)
    assert_equal(ours.features, clean.features)
    assert ours.constants.cases.tolist() == clean.constants.cases.tolist()


REFUSED = {
    "a title": ("Plans in March\n" + CLEAN, "header .*in the first row"),
    "a padded title": ("Plans in March,,,,,\n" + CLEAN, "no column 'plan'"),
    "decimal commas": (
        FRAME.to_csv(index=False, sep=";").replace(".", ","),
        r"'spend', row 2: '\d+,\d+' is not a number",
    ),
    "thousands by dot": (FRAME.assign(spend=["1.250", "980"] * 15).to_csv(index=False), "'spend', row 2: .* thousands"),
    "currency": (FRAME.assign(spend=["$5", "$7"] * 15).to_csv(index=False), "'spend', row 2: .* not a number"),
    "a word": (with_cell("age", "forty"), "column 'age', row 5: 'forty' is not a number"),
    "a stray full stop": (with_cell("region", "North."), "column 'region', row 5: .* last mark"),
    "infinity": (with_cell("age", "inf"), "column 'age', row 5: 'inf' is too large"),
    "a text id": (FRAME.assign(ref=FRAME["customer"]).to_csv(index=False), "'ref', .* as in an id"),
    "a numeric id": (
        FRAME.assign(AccountID=np.arange(30) ** 2).to_csv(index=False),
        "'AccountID', .* looks like an id",
    ),
    "row numbers": (FRAME.to_csv(), "'column 1', .* looks like an id"),
    "postcodes": (FRAME.assign(zip=["01234", "90210"] * 15).to_csv(index=False), "'zip', row 2: .* code"),
    "a short row": (CLEAN + "C1,30\n", "row 32 has too few cells"),
    "a long row": (CLEAN + "C1,30,1,North,none,plus,extra\n", "line 32"),
    "a second header": (CLEAN + CLEAN, "row 32 repeats the header"),
    "twin columns": (CLEAN.replace("region", "AGE"), "two columns named 'age'"),
    "Windows-1252": (CLEAN.encode("cp1252"), "not UTF-8"),
    "UTF-16": (CLEAN.encode("utf-16"), "not UTF-8"),
    "an empty file": ("", "no rows"),
    "only a header": (CLEAN.splitlines()[0], "no rows"),
    "one class": (FRAME.assign(plan="basic"), "target 'plan' has only one class"),
    "no target column": (FRAME.drop(columns="plan"), "no column 'plan'"),
    "a blank target": (with_cell("plan", ""), "column 'plan', row 5: '' is a missing target"),
    "a measured target": (FRAME.assign(plan=np.arange(30) / 7), "not a column of classes"),
    "no features": (FRAME[["customer", "plan"]], "0 features"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_doubtful_table_is_refused_with_its_cause(read, form):
    with pytest.raises(ValueError, match=REFUSED[form][1]):
        read(REFUSED[form][0])


def test_the_options_settle_a_doubt(read):
    assert "zip=90210" in read(REFUSED["postcodes"][0], categories="ZIP").feature_names
    assert "AccountID" in read(REFUSED["a numeric id"][0], numbers=["AccountID"]).feature_names
    assert read(CLEAN, rewards=[[1, 0], [2, 0], [0, 3]]).actions == ["action 0", "action 1"]
    with pytest.raises(ValueError, match="rewards has 2 rows"):
        read(CLEAN, rewards=[[1, 0], [0, 1]])


def test_an_unknown_category_is_refused():
    table = OPTIONS["TelcoChurn-v0"]["data"].astype({"Contract": str})
    table.loc[5, "Contract"] = "Three year"
    with pytest.raises(ValueError, match="column 'Contract', row 5: 'Three year' is none of the known values"):
        gymnasium.make("TelcoChurn-v0", data=table)


def test_curly_punctuation_and_a_constant_remark_change_no_feature_and_no_held_out_row():
    typed, curly = "O'Neil - late", "O\N{RIGHT SINGLE QUOTATION MARK}Neil \N{EN DASH} late"
    table = pd.DataFrame({"x": np.arange(40) ** 1.5, "note": [typed, "none"] * 20, "y": list("aabb") * 10})
    edited = table.assign(note=[curly, "none", typed, "none"] * 10, remark="checked")
    clean, other = (
        gymnasium.make("TableBandit-v0", data=data, target="y", split="test").problem for data in (table, edited)
    )
    assert other.features.tolist() == clean.features.tolist()
    assert other.fingerprints.tolist() == clean.fingerprints.tolist()


def test_an_older_encoding_that_tells_two_apostrophes_apart_still_does():
    levels = ["it's", "it\N{RIGHT SINGLE QUOTATION MARK}s"]
    assert level_numbers(Sheet(pd.DataFrame({"note": levels})).column("note"), levels).tolist() == [0, 1]


def test_a_title_as_wide_as_the_table_is_named_as_the_cause(tmp_path):
    (path := tmp_path / "report.csv").write_text("March report,,\n,,\nx,z,y\n1.5,2,a\n2.5,3,b\n")
    with pytest.raises(ValueError, match=r"no column 'y', but row 3 holds that name.*remove the rows above"):
        gymnasium.make("TableBandit-v0", data=path, target="y")
