from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from pentathlon.scripts.bench import bench
from pentathlon.trainers import RandomAgent


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def read(path):
    return Page(Path(path).read_text(encoding="utf-8"))


def test_a_run_named_script_stays_text_and_the_page_needs_nothing_else(command):
    command("train CandyBandit-v0 --out '<script>'")
    command("train CandyBandit-v0 --algo ucb --out other")
    command("report '<script>' other --out both.html")
    page = read("both.html")
    assert ("<script>" in page.texts, "script" in page.tags) == (True, False)
    assert sorted(link[:14] for link in page.links) == [
        "#part-1",
        "#part-2",
        "#part-3",
        *["data:image/gif"] * 2,
        *["data:image/png"] * 3,
    ]
    assert any("cores; python 3." in text for text in page.texts)
    assert "exists" in command("report other --out both.html", status=2)
    assert "not a run folder" in command("report nowhere", status=2)


def test_an_algorithms_name_stays_text_in_the_report_the_tables_and_the_plots(tmp_path):
    name = r"_a_ <script>alert(1)</script> | ![x](y) *b* `c` &lt; $\broken{$"
    report = bench("bandit", {name: RandomAgent}, quick=True, only=["machines=0"], jobs=1, out=tmp_path).report
    tables = MarkdownIt("commonmark").enable("table").render((tmp_path / "tables.md").read_text(encoding="utf-8"))
    for page in (read(report), Page(tables)):
        assert (name in page.texts, "script" in page.tags) == (True, False)


@pytest.mark.slow
def test_the_demo_trains_all_five_and_ends_with_its_report(command):
    page = read(command("demo --quick").splitlines()[-1].removeprefix("The report is "))
    assert Counter(link[:14] for link in page.links if link[0] != "#") == {"data:image/gif": 5, "data:image/png": 6}
    assert "From a decision log" in page.texts
