"""Tables as people save them: each is read as the clean one is, or refused with its cause."""

import tempfile

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

from pentathlon.envs.tables.levels import level_numbers
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.envs.tables.summary import describe_columns
from tests.support import OPTIONS, ROOT

CASES = ROOT / "tests" / "cases" / "tables"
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
    "pipes and old Mac line ends": FRAME.to_csv(index=False, sep="|", lineterminator="\r"),
    "a space after each comma": CLEAN.replace(",", ", ").replace("calls,  ", "calls, "),
    "a title": "Plans, in March; all\n" + CLEAN,
    "a title that is the target's name": "Plan,,,,,\n" + CLEAN,
    "a title above semicolons": "Plans, March\n\n" + FRAME.to_csv(index=False, sep=";"),
    "decimal commas": FRAME.to_csv(index=False, sep=";").replace(".", ","),
    "units": FRAME.assign(age=FRAME["age"] + " years").to_csv(index=False),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "a text id": FRAME.assign(ref=FRAME["customer"]).to_csv(index=False),
    "a numeric id": FRAME.assign(AccountID=np.arange(30) ** 2).to_csv(index=False),
    "row numbers": FRAME.to_csv(),
    "categorical columns": FRAME.astype("category"),
    "nullable columns": pd.read_csv(ROOT / "tests" / "plans.csv").convert_dtypes(),
    "a DataFrame": pd.read_csv(ROOT / "tests" / "plans.csv"),
}


@pytest.mark.parametrize("form", SAVED)
def test_other_ways_of_saving_give_the_same_environment(read, form):
    ours, clean = read(SAVED[form]), read(CLEAN)
    assert_equal(ours.features, clean.features)
    assert ours.constants.cases.tolist() == clean.constants.cases.tolist()


REFUSED = {
    "thousands by dot": (FRAME.assign(spend=["1.250", "980"] * 15), "'spend': '1.250' .* set decimal"),
    "thousands or a decimal comma": (FRAME.assign(spend=["1,250", "980"] * 15), "'spend': '1,250' .* set decimal"),
    "day or month first": (FRAME.assign(on=["01/02/2026", "03/04/2026"] * 15), "'on': '01/02/2026' .* set date_order"),
    "two currencies": (FRAME.assign(spend=["$5", "$7", "6 EUR"] * 10), "row 2: '6 EUR' is not a number in USD"),
    "a multiplier": (with_cell("spend", "12 k"), "'spend', row 5: '12 k' is not a number"),
    "no such day": (FRAME.assign(on=["2026-02-27", "2026-02-28", "2026-02-30"] * 10), "'2026-02-30' is not a date"),
    "a word": (with_cell("age", "forty"), "column 'age', row 5: 'forty' is not a number"),
    "a stray full stop": (with_cell("region", "North."), "column 'region', row 5: .* last mark"),
    "infinity": (with_cell("age", "inf"), "column 'age', row 5: 'inf' is too large"),
    "a short row": (CLEAN + "C1,30\n", "row 32 has fewer cells"),
    "a long row": (CLEAN + "C1,30,1,North,none,plus,extra\n", "row 32 has more cells"),
    "a very long row": (CLEAN + "C1" + ",x" * 30 + "\n", "row 32: "),
    "a quote left open": (CLEAN.replace("none", '"none', 1), "row 4: .*quote"),
    "a word below blank rows": ("\n" + with_cell("age", "forty").replace("\n", "\n\n\n", 1), "'age', row 8"),
    "totals": (CLEAN + f",{FRAME['age'].astype(int).sum()},,,,\n", "^saved.csv: row 32 holds totals[^\n]*$"),
    "Shift JIS": (CLEAN.replace("Zürich", "東京、").encode("shift_jis"), "give its charset"),
    "a second header": (CLEAN + CLEAN, "row 32 repeats the header"),
    "twin columns": (CLEAN.replace("region", "AGE"), "two columns named 'age'"),
    "an empty file": ("", "no rows"),
    "only a header": (CLEAN.splitlines()[0], "no rows"),
    "one class": (FRAME.assign(plan="basic"), "target 'plan' has only one class"),
    "no target column": (FRAME.drop(columns="plan"), "no column 'plan'"),
    "a blank target": (with_cell("plan", ""), "column 'plan', row 5: '' is missing"),
    "a measured target": (FRAME.assign(plan=np.arange(30) / 7), "not a column of classes"),
    "no features": (FRAME[["customer", "plan"]], "0 features"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_doubtful_table_is_refused_with_its_cause(read, form):
    with pytest.raises(ValueError, match=REFUSED[form][1]):
        read(REFUSED[form][0])


def test_the_options_settle_a_doubt(read):
    def mean(form, name, **options):
        problem = read(REFUSED[form][0], **options)
        return problem.encoding["mean"][problem.feature_names.index(name)]

    assert (
        mean("thousands by dot", "spend", decimal="comma")
        == mean("thousands or a decimal comma", "spend", decimal="point")
        == 1115
    )
    assert mean("day or month first", "on", date_order="dmy") - mean("day or month first", "on", date_order="mdy") == 30
    assert "region=東京、 West" in read(REFUSED["Shift JIS"][0], charset="shift_jis").feature_names
    assert "age=forty" in read(REFUSED["a word"][0], categories="AGE").feature_names
    assert "AccountID" in read(SAVED["a numeric id"], numbers=["AccountID"]).feature_names
    assert read(CLEAN, rewards=[[1, 0], [2, 0], [0, 3]]).actions == ["action 0", "action 1"]
    with pytest.raises(ValueError, match="rewards has 2 rows"):
        read(CLEAN, rewards=[[1, 0], [0, 1]])


def test_telco_is_not_trained_on_an_unknown_category():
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


@pytest.mark.parametrize("form", ["a short row", "a long row", "totals"])
def test_malformed_rows_are_left_out_on_request_and_counted(read, form):
    problem = read(REFUSED[form][0], skip_malformed=True)
    assert_equal(problem.features, read(CLEAN).features)
    assert "left out: 1. The first is row 32" in describe_columns(problem.encoding)


def test_all_problems_are_reported_at_once(read):
    table = FRAME.copy()
    table.loc[[1, 2], "age"], table.loc[4, "spend"], table.loc[5, "plan"] = "old", "lots", ""
    with pytest.raises(ValueError, match="has 4 problems") as refusal:
        read(table.to_csv(index=False) + "C1,30\n")
    for part in ("row 32 has fewer", "'plan', row 7", "'age', row 3: 'old'", "(also row 4)", "'spend', row 6: 'lots'"):
        assert part in str(refusal.value)
    with pytest.raises(ValueError, match=r"(?s)'plans'; did you mean plan.*'notes'; did you mean note"):
        read(CLEAN, target="plans", drop="notes")


def case(name, **options):
    return gymnasium.make("TableBandit-v0", data=CASES / name, target="churn", **options).problem


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir() if path.name != "clean.csv"))
def test_each_saved_file_gives_the_clean_ones_rows(name):
    ours, clean = case(name, skip_malformed=name == "total-row.csv"), case("clean.csv")
    assert_equal(ours.features, clean.features)
    assert (ours.classes, ours.constants.cases.tolist()) == (["0", "1"], clean.constants.cases.tolist())


def test_a_row_of_totals_is_refused_by_its_number():
    with pytest.raises(ValueError, match=r"^total-row\.csv: row 62 holds totals"):
        case("total-row.csv")


def test_the_summary_tells_how_each_column_was_read(read):
    extra = {"zip": ["01234", "90210"] * 15, "on": "13/01/2026", "vip": ["y", "N"] * 15, "fee": ["2,5 €", "3 EUR"] * 15}
    assert describe_columns(read(FRAME.assign(**extra), drop=()).encoding).splitlines()[1:] == [
        "  categories: note (3), region (3), zip (2)",
        "  dates, day first: on",
        "  numbers: age, spend",
        "  numbers with a decimal comma: fee (EUR)",
        "  yes or no: vip",
        "  left out, as ids or free text: customer",
    ]


def test_workbooks_and_parquet_give_the_clean_rows(tmp_path):
    table, clean = pd.read_csv(CASES / "clean.csv", parse_dates=["joined"]), case("clean.csv").features
    table.rename_axis("customer id").to_parquet(tmp_path / "rows.parquet")
    assert_equal(case(tmp_path / "rows.parquet").features, clean)
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        pd.DataFrame({"column": table.columns, "meaning": "see the wiki"}).to_excel(book, sheet_name="Key", index=False)
        table.to_excel(book, sheet_name="March", index=False, startrow=2, startcol=1)
    assert_equal(case(tmp_path / "rows.xlsx").features, clean)
    with pd.ExcelWriter(tmp_path / "rows.xlsx", mode="a") as book:
        table[:20].to_excel(book, sheet_name="April", index=False)
    with pytest.raises(ValueError, match=r"'March', 'April'.*worksheet"):
        case(tmp_path / "rows.xlsx")
    assert len(case(tmp_path / "rows.xlsx", worksheet="april").features) == 20


@pytest.mark.parametrize(("name", "kind"), [("rows.xlsx", "workbook"), ("rows.parquet", "Parquet file")])
def test_a_file_that_is_not_what_its_suffix_says_is_refused(tmp_path, name, kind):
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(ValueError, match=f"{name} cannot be read as a {kind}"):
        Sheet(tmp_path / name)


def test_names_of_files_and_folders_are_not_patterns(tmp_path, monkeypatch):
    (folder := tmp_path / "a=[b]").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    (folder / "q1.csv").write_text("x\nother\n")
    (folder / "q[1].csv").write_text("x\nmine\n")
    assert Sheet(folder / "q[1].csv").frame.to_dict("list") == {"x": ["mine"]}


def test_cells_are_kept_as_written_and_a_value_may_be_the_targets_name(tmp_path):
    (path := tmp_path / "rows.csv").write_text(',note,churn\n#1,"a\n\n""b""",churn\n\n007, c ,stay\n')
    assert Sheet(path, ["churn"]).frame.to_dict("index") == {
        2: {"column 1": "#1", "note": 'a\n\n"b"', "churn": "churn"},
        4: {"column 1": "007", "note": " c ", "churn": "stay"},
    }


def test_an_accent_far_down_a_file_decides_its_character_set(tmp_path):
    for charset in ("utf-8", "cp1252", "utf-16"):
        (path := tmp_path / "rows.csv").write_text("town\n" + ("x" * 999 + "\n") * 1100 + "Genève\n", encoding=charset)
        assert Sheet(path, ["town"]).frame["town"].iloc[-1] == "Genève"


@pytest.mark.parametrize("spelling", [{"Yes": True, "No": False}, {"Yes": 1, "No": 0}, {"Yes": "TRUE", "No": "false"}])
def test_yes_and_no_may_be_spelt_in_any_way(spelling):
    table = OPTIONS["TelcoChurn-v0"]["data"].astype(object)
    spelt = table.map(lambda cell: spelling.get(cell, cell) if isinstance(cell, str) else cell)
    theirs, clean = (gymnasium.make("TelcoChurn-v0", data=data, split="test").problem for data in (spelt, table))
    assert_equal(theirs.features, clean.features)
    assert theirs.constants.cases.tolist() == clean.constants.cases.tolist()
    few = ["Partner", "tenure", "MonthlyCharges", "Churn"]
    theirs, clean = (
        gymnasium.make("TableBandit-v0", data=data[few], target="Churn", split="test").problem
        for data in (spelt, table)
    )
    assert_equal(theirs.features, clean.features)


REAL = {
    "Telco-Customer-Churn.csv": ({"target": "Churn"}, (7043, 30), ["customerID"]),
    "bigml-churn.csv": ({"target": "Churn"}, (2661, 68), []),
    "bank-marketing.csv": ({"target": "y", "skip_malformed": True}, (4118, 53), []),
    "ecommerce-churn.xlsx": ({"target": "Churn"}, (5630, 29), ["CustomerID"]),
    "marketing-campaign.csv": ({"target": "Response"}, (2240, 36), ["ID"]),
    "hillstrom.csv": ({"target": "visit"}, (64000, 19), []),
    "obd-bts-men.csv": ({"target": "click"}, (10000, 92), ["column 1"]),
}


@pytest.mark.parametrize("name", REAL)
def test_a_public_table_is_read_as_it_is(data_file, name):
    options, shape, ids = REAL[name]
    problem = gymnasium.make("TableBandit-v0", data=data_file(name), **options).problem
    assert (problem.features.shape, problem.encoding["ids"]) == (shape, ids)
