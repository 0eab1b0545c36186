"""One HTML file with tables, plots, animations, versions and hardware. It runs no script and fetches nothing."""

import base64
import importlib.resources
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd

from pentathlon.files import write_whole


class Section(NamedTuple):
    title: str
    notes: list[str]
    tables: dict[str, pd.DataFrame]
    """By caption, as are the pictures."""
    plots: dict[str, Path]
    animations: dict[str, Path]
    machines: list[dict[str, str]]
    failures: Sequence[str] = ()


def _embedded(picture: Path) -> str:
    return f"data:image/{picture.suffix[1:]};base64,{base64.b64encode(picture.read_bytes()).decode()}"


def write_report(title: str, sections: Sequence[Section], path: Path) -> Path:
    source = (importlib.resources.files(__package__) / "page.html").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True).from_string(source)
    write_whole(path, page.render(title=title, sections=sections, embedded=_embedded))
    return path
