"""The examples in the README and the docs, and the links between the pages."""

import re
import shlex
import shutil
import subprocess

import pandas as pd
import pygame
import pytest

from tests.support import ROOT, examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED_ELSEWHERE = ("frameworks.md", "logs.md", "your-own-environment.md")
SHORTER = {
    # What is added to a command to make it brief. A flag that is given twice counts as its last.
    "train": "--seconds 1",
    "tune": "--seconds 0.2 --trials 1 --episodes 5 --jobs 1",
    "watch": "--steps 2",
    "bench": "--quick --only machines=2",
    "bench speed": "--quick --only algorithm=thompson",
}


def over(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.slow
@over([page for page in PAGES if examples(page) and page.name not in TESTED_ELSEWHERE])
def test_the_python_examples_run_as_written(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::FutureWarning")  # Ray's.
@over([page for page in PAGES if examples(page, "sh") and page.name != "logs.md"])
def test_the_commands_run_on_a_short_budget(page, command, monkeypatch):
    monkeypatch.setattr(pygame.event, "get", lambda: [pygame.event.Event(pygame.QUIT)])
    customers = pd.read_csv(ROOT / "tests" / "plans.csv").rename(columns={"customer": "id"})
    customers.assign(plan=customers["plan"] == customers["plan"][0]).to_csv("customers.csv", index=False)
    for name in ("new-customers.csv", "next-month.csv"):
        shutil.copy("customers.csv", name)
    for line in "".join(examples(page, "sh")).replace("\\\n", "").splitlines():
        program, verb, *rest = shlex.split(line, comments=True)
        if program == "make":
            subprocess.run(["make", "--dry-run", verb], cwd=ROOT, check=True)
        else:
            assert program.endswith("pentathlon")
            command(f"{verb} {shlex.join(rest)} {SHORTER.get(shlex.join([verb, *rest]), SHORTER.get(verb, ''))}")


@over(PAGES)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
