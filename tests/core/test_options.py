from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest

from pentathlon.options import Options, option
from tests.support import python


@dataclass(frozen=True)
class Example(Options):
    count: int = option(1, "", 1, 10)
    rate: float | None = option(None, "", 0)
    sizes: tuple[int, ...] = option((), "")
    names: tuple[str, ...] = option((), "")
    mode: Literal["a", "b"] = option("a", "")
    label: str = option("", "")
    loud: bool = option(False, "")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("count", value) for value in (0, 11, 1.5, "2", True, None, 10**400)],
        *[("rate", value) for value in (-1, float("nan"), float("inf"))],
        *[("sizes", value) for value in (3, "12", [1, "x"], np.array(3))],
        ("mode", "c"),
        ("loud", "no"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        Example(**{name: value})


def test_values_become_plain_and_survive_json():
    example = Example(count=np.int64(3), rate=2, sizes=np.array([1.0, 2.0]))
    assert (type(example.count), type(example.rate), example.sizes) == (int, float, (1, 2))
    assert Example.from_mapping(example.to_json()[0]) == example


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="unknown option 'cuont'; did you mean count"):
        Example.from_mapping({"cuont": 1})


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("count", "1e1", 10),
        ("rate", "none", None),
        ("sizes", "1,2", (1, 2)),
        ("sizes", "4", (4,)),
        ("names", "id,2020", ("id", "2020")),
        ("label", "2020", "2020"),
        ("loud", "True", True),
    ],
)
def test_text_is_read_as_the_type_needs(name, text, value):
    assert getattr(Example(**{name: Example.parse(name, text)}), name) == value


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, pentathlon; print({'numba', 'torch', 'pandas', 'pygame'} & set(sys.modules))"
    assert python(code) == "set()"
