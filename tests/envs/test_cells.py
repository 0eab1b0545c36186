"""Cells as people write them, new rows under a stored encoding, and the files that we write."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs.tables.column import FEW_ROWS
from pentathlon.envs.tables.encoding import encode, feature_names
from pentathlon.envs.tables.inference import fit_encoding
from pentathlon.envs.tables.named import read_ids, read_labels, read_numbers, read_times
from pentathlon.envs.tables.scoring import score_table
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.envs.tables.writing import write_csv

SHORT_AND_LONG = pytest.mark.parametrize("copies", [1, FEW_ROWS + 1])
"""Python reads a short column, and Arrow a long one."""


def read(reader, cells, copies=1, **others):
    sheet = Sheet(pd.DataFrame({"x": cells * copies, **others}))
    values = reader(sheet.column("x"))
    sheet.check()
    return values[: len(cells)]


@SHORT_AND_LONG
@pytest.mark.parametrize(
    "meanings",
    [
        {"1.5": 1.5, "-2e3": -2000, "+7": 7, ".5": 0.5, "3.": 3},
        {" 1,234.5 ": 1234.5, "1,234": 1234, "12,34,567": 1234567, "1'000": 1000, "\N{MINUS SIGN}4": -4},
        {"1.234,5": 1234.5, "1.234": 1234, "0,25": 0.25, "1\N{NO-BREAK SPACE}000": 1000, "7-": -7, "1,5E+03": 1500},
        {"12 EUR": 12, "€3.50": 3.5, "(€2)": -2, "-€1": -1, "EUR -5": -5, "0": 0},
        {"40%": 0.4, "2.5 %": 0.025, "0.1": 0.1},
        {"1 month": 1, "24 Months": 24},
        {"Yes": 1, "no": 0, "TRUE": 1, "f": 0, "1.0": 1},
    ],
)
def test_numbers_mean_what_their_writer_meant(meanings, copies):
    assert_allclose(read(read_numbers, list(meanings), copies), list(meanings.values()))


@SHORT_AND_LONG
@pytest.mark.parametrize(
    "cell", ["1,5", "1,23,4", "1.2.3", "12k", "12 k", "(3", "5 6", "0x10", "1_000", "1e99", "inf", ""]
)
def test_a_cell_that_is_no_number_among_numbers_is_named(cell, copies):
    with pytest.raises(ValueError, match="column 'x', row 2: "):
        read(read_numbers, ["1.5", "2.25", cell], copies)


def test_nan_and_infinity_among_the_bare_numbers_of_a_long_file(tmp_path):
    (tmp_path / "long.csv").write_text("x,y\nNaN,inf\n" + "1.5,2\n" * FEW_ROWS)
    sheet = Sheet(tmp_path / "long.csv", ["x", "y"])
    assert_equal([read_numbers(sheet.column(name), False)[:2] for name in "xy"], [[np.nan, 1.5], [np.nan, 2]])
    assert sheet.reasons()[:2].tolist() == ["y: 'inf' is too large", ""]


def test_a_percentage_without_its_sign_is_not_taken_for_a_hundred_times_as_much():
    with pytest.raises(ValueError, match="'30' is not a number in %"):
        read(read_numbers, ["40%", "30"])


def test_other_columns_settle_what_one_leaves_open():
    assert read(read_numbers, ["1.250", "980"], fee=["2,5", "3"]).tolist() == [1250, 980]
    assert read(read_numbers, ["1.250", "980"], fee=["2.5", "3"]).tolist() == [1.25, 980]
    assert read(read_times, ["02/01/1970"], end=["12/31/1999"]).tolist() == [31]


@SHORT_AND_LONG
@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%A, %B %d, %Y"),
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"),
    ],
)
def test_dates_are_days_since_1970(form, copies):
    moments = pd.to_datetime(["2026-04-22 00:30", "1999-01-02 12:05", "2024-02-29 23:59"])
    moments = moments if "%M" in form else moments.normalize()
    days = (moments - pd.Timestamp(0)) / pd.Timedelta(days=1)
    assert_allclose(read(read_times, list(moments.strftime(form)), copies), days, rtol=1e-12)
    assert_allclose(read(read_times, list(moments), copies), days, rtol=1e-12)


@SHORT_AND_LONG
def test_times_are_in_utc_and_a_count_of_weeks_stays_one(copies):
    assert read(read_times, ["1970-01-02T12:00:00+06:00", "1970-01-01T18:00:00-06:00"], copies).tolist() == [1.25, 1]
    assert read(read_times, [pd.Timestamp("1970-01-02 12:00+06:00")], copies).tolist() == [1.25]
    assert read(read_times, ["3", "12"], copies).tolist() == [3, 12]


@pytest.mark.parametrize("dtype", [object, "category"])
def test_known_labels_keep_their_places(dtype):
    sheet = Sheet(pd.DataFrame({"offer": ["Gift", "none", "call ", "gift", "", "CALL"]}, dtype=dtype))
    indices, labels = read_labels(sheet.column("offer"), known=["none", "retired", "gift"])
    assert (indices.tolist(), labels) == ([2, 0, 3, 2, -1, 3], ["none", "retired", "gift", "call"])
    assert sheet.reasons().tolist() == ["", "", "", "", "offer: '' is missing", ""]


def test_ids_are_exact_and_survive_our_own_files(tmp_path):
    ids = ["007", "7", "a", "A", "-A7", "=1+1", "'quoted", "9007199254740993", 'a,"b"', "NA"]
    write_csv(pd.DataFrame({"id": ids, "n": 1.5}), tmp_path / "ids.csv")
    assert read_ids(Sheet(tmp_path / "ids.csv", ["id"]).column("id")).tolist() == ids
    assert read(read_ids, [7.0, 12.0]).tolist() == ["7", "12"]
    assert read(read_ids, [2**53 + 1, 5]).tolist() == [str(2**53 + 1), "5"]


def test_no_written_cell_is_a_formula(tmp_path):
    text = ["=1+1", "\t@SUM(A1)", "+cmd", "-5", None]
    table = pd.DataFrame({"=name": text, "kind": pd.Categorical(text), "mixed": [*text[:3], -5, None], "n": -1.5})
    write_csv(table.assign(blank=np.nan), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "kind", "mixed", "n", "blank"]
    assert rows == [[cell] * 3 + ["-1.5", ""] for cell in ("'=1+1", "'\t@SUM(A1)", "'+cmd", "-5", "")]


OLD = pd.DataFrame(
    {
        "fee": ["1,5 €", "2,5 €"] * 6,
        "joined": ["13/01/2026", "15/01/2026"] * 6,
        "town": ["Ayr", "Bath", "Cork"] * 4,
        "vip": ["no", "yes"] * 6,
    }
)


@pytest.fixture(scope="module")
def encoding():
    return json.loads(json.dumps(fit_encoding(Sheet(OLD), used=()))) | {"actions": ["stay", "go"]}


def test_a_row_alone_is_read_as_its_column_was_in_training(encoding):
    assert feature_names(encoding["columns"]) == ["fee", "joined", "town=Bath", "town=Cork", "vip"]
    row = {"vip": True, "town": "AYR", "joined": "12/01/2026", "fee": "2,125", "other": None}
    for source in (row, pd.Series(row), pd.DataFrame([row]), {name: [cell] * 2 for name, cell in row.items()}):
        sheet = Sheet(source)
        assert_allclose(encode(sheet, encoding)[0], [0.25, -2, -(0.5**0.5), -(0.5**0.5), 1], rtol=1e-6)
        assert set(sheet.reasons()) == {""}
        assert sheet.frame.iloc[0].tolist()[:4] == list(row.values())[:4]


def test_what_is_new_or_blank_is_the_mean_and_what_is_unreadable_is_marked(encoding):
    rows = [["", None, "Derby", ""], [np.nan, "N/A", None, None], ["$2", "soon", "Ayr", "maybe"], OLD.iloc[1].tolist()]
    new = pd.DataFrame(rows, list("abcd"), OLD.columns)
    assert_equal(encode(Sheet(new), encoding)[:2], 0)
    scored = score_table(new, encoding, lambda features: np.stack([0 * features[:, 0], features[:, 0]], axis=1))
    assert scored["best_action"].to_dict() == {"a": "stay", "b": "stay", "c": "", "d": "go"}
    assert_equal(scored["expected_reward_go"].to_numpy(), [0, 0, np.nan, 1])
    assert scored["why_not_scored"]["c"] == (
        "fee: '$2' is not a number in EUR; joined: 'soon' is not a date; vip: 'maybe' is not a number"
    )
    assert scored.attrs["notes"] == [
        "town: a value that the model never saw, such as 'Derby', counts as unknown in 1 of 4 rows"
    ]


def test_an_encoding_of_format_1_keeps_dates_and_spellings_as_its_own_levels():
    columns = [{"name": "on", "levels": ["2026-01-01", "2026-01-02"]}, {"name": "vip", "levels": ["no", "true", "yes"]}]
    stored = {"columns": columns, "mean": [0] * 3, "scale": [1] * 3}
    new = pd.DataFrame({"on": ["2026-01-02", "2026-01-01"], "vip": ["True", "Yes"]})
    assert encode(Sheet(new), stored).tolist() == [[1, 1, 0], [0, 0, 1]]


def test_a_long_sparse_column_and_a_repeated_id_are_judged_by_all_their_rows():
    rows = np.arange(5000)
    sparse = {"coupon": np.where(rows % 2000 == 7, "spring", ""), "refund": np.where(rows == 11, "$2.50", "")}
    encoding = fit_encoding(Sheet(pd.DataFrame(sparse | {"customer_id": rows % 500, "store_id": rows % 3})), used=())
    assert feature_names(encoding["columns"]) == ["coupon=spring", "refund", "store_id=1", "store_id=2"]
    assert encoding["ids"] == ["customer_id"]
