"""`pentathlon bench score`: its aggregates, its tables, and the baselines that ship."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pentathlon.exports import as_latex
from pentathlon.scripts.bench import bench
from pentathlon.scripts.bench.aggregates import interquartile_mean, probability_of_improvement, profile
from pentathlon.scripts.bench.publishing import read_results, tables_of
from pentathlon.scripts.bench.studies.score import SCORING_SEEDS, STUDY, TUNING_SEEDS, score_matrices
from pentathlon.scripts.bench.studies.score.baselines import BASELINES, GENERAL, recipe_of
from pentathlon.scripts.bench.studies.score.protocol import EVENTS
from pentathlon.trainers import RandomAgent
from pentathlon.trainers.common.estimates import estimate
from tests.support import ROOT, examples


@pytest.fixture(scope="module")
def shipped():
    return pd.DataFrame(read_results(STUDY.shipped).rows)


def test_the_aggregates_as_worked_by_hand():
    scores = np.array([[0, 10], [1, 20], [2, 30], [3, 1000]], float)
    assert interquartile_mean(scores).mean == (2 + 3 + 10 + 20) / 4
    assert profile(scores, np.array([-1, 3, 1000])).tolist() == [1, 0.5, 0]
    assert probability_of_improvement(scores, np.array([[2.0, 0]])).mean == ((0.5 + 1) / 4 + 1) / 2


def test_the_bootstrap_redraws_runs_and_never_tasks():
    assert interquartile_mean(np.tile([0.0, 10, 50, 100], (5, 1))) == (30, 30, 30)
    assert str(interquartile_mean(np.ones((1, 4)))) == "1"
    _, low, high = interquartile_mean(np.random.default_rng(0).normal(size=(100, 4)))
    assert high - low == pytest.approx(2 * 1.96 * 1.093 / 20, rel=0.2)  # A normal sample's IQM is 9% the noisier.


def test_every_baseline_ships_whole_and_was_tuned_apart_from_its_scores(shipped):
    assert {name: scores.shape for name, scores in score_matrices(shipped).items()} == dict.fromkeys(BASELINES, (5, 10))
    tuning = shipped[shipped["part"] == "tuning"]
    assert set(tuning["seed"]) <= set(TUNING_SEEDS) - set(SCORING_SEEDS)
    for name, env_id in itertools.product(GENERAL, EVENTS):
        means = (
            tuning[(tuning["algorithm"] == name) & (tuning["task"] == env_id)].groupby("learning_rate")["score"].mean()
        )
        assert means.idxmax() == means.index[1] == recipe_of(name, env_id)[1]["learning_rate"]


def test_the_events_tell_the_baselines_apart_and_random_play_scores_0(shipped):
    scores = score_matrices(shipped)
    _, low, high = interquartile_mean(scores.pop("Random"))
    assert low <= 0 <= high
    for event in range(0, 10, 2):
        settings = [[estimate(own[:, column]) for own in scores.values()] for column in (event, event + 1)]
        assert any(max(one.low for one in own) > min(one.high for one in own) for own in settings)
    assert max(scores[name][:, [5, 7]].mean(axis=0).max() for name in GENERAL) < 90


@pytest.mark.parametrize(
    "env_id", [pytest.param(one, marks=[pytest.mark.slow] * (one != "CandyBandit-v0")) for one in EVENTS]
)
def test_a_baseline_that_is_rerun_gets_its_stored_scores(shipped, env_id, tmp_path):
    only = ["algorithm=Specialists", f"task={env_id}"]
    rows = bench("score", only=only, rerun=True, jobs=1, out=tmp_path).rows
    stored = shipped[(shipped["algorithm"] == "Specialists") & (shipped["task"] == env_id)]
    assert rows["score"].tolist() == pytest.approx(stored["score"].tolist())


def bandits_only(env, seed):
    if env.metadata["id"] != "CandyBandit-v0":
        raise NotImplementedError("it has no <eyes>")
    return RandomAgent(env, seed=seed)


def test_an_event_that_cannot_be_played_is_shown_and_counts_as_0(tmp_path):
    result = bench("score", {"mine": bandits_only}, jobs=1, out=tmp_path)
    row = result.tables["leaderboard"].set_index("Algorithm").loc["mine"]
    assert row.iloc[2:6].tolist() == ["cannot play"] * 4
    assert not score_matrices(result.rows)["mine"][:, 2:].any()
    assert result.tables["errors"]["Cause"].tolist() == ["NotImplementedError: it has no <eyes>"] * 4
    assert set(result.tables["improvement"]["Over the baseline"]) == set(BASELINES)

    partial = tables_of("score", result.rows.drop(index=0).to_dict("records"))
    assert partial["leaderboard"].set_index("Algorithm").loc["mine", "Score"] == "incomplete"
    bench("score", jobs=1, out=tmp_path)
    assert not (tmp_path / "tables/errors.csv").exists()


NAME = r"=1+1 <b>x</b> | \input{secret} 50% a_b & $^~# --ε"


def test_a_name_stays_text_in_every_format(tmp_path):
    result = bench("score", {NAME: bandits_only}, jobs=1, out=tmp_path)
    table = pd.read_csv(tmp_path / "tables/leaderboard.csv").set_index("Algorithm")
    assert table.loc["PQN", ["Score", "Score, low", "Score, high"]].tolist() == pytest.approx(
        interquartile_mean(score_matrices(result.rows)["PQN"])
    )
    assert f"'{NAME}" in table.index
    assert f"'{NAME}" in pd.read_csv(tmp_path / "tables/improvement.csv").columns
    for page in (result.report.read_text(encoding="utf-8"), result._repr_html_()):
        assert ("&lt;b&gt;x" in page, "<b>x" in page, "<eyes>" in page) == (True, False, False)
    assert as_latex(NAME) in (tmp_path / "tables/leaderboard.tex").read_text(encoding="utf-8")
    assert as_latex(NAME) == (
        r"=1+1 \textless{}b\textgreater{}x\textless{}/b\textgreater{} \textbar{} \textbackslash{}input\{secret\} 50\% "
        r"a\_b \& \$\textasciicircum{}\textasciitilde{}\# -{}-$\epsilon$"
    )
    with pytest.raises(ValueError, match="needs a name"):
        bench("score", {"\x1b[2J": bandits_only}, out=tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(tmp_path):
    bench("score", {NAME: bandits_only}, jobs=1, out=tmp_path)
    body = "".join(rf"\input{{tables/{path.name}}}" for path in tmp_path.glob("tables/*.tex"))
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}" + body + r"\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"], cwd=tmp_path, check=True)


INTERRUPTED = """
from pathlib import Path

from pentathlon.trainers import RandomAgent


def make(env, seed):
    with open("calls", "a") as calls:
        calls.write("x")
    if len(Path("calls").read_text()) == 4:
        raise KeyboardInterrupt
    return RandomAgent(env, seed=seed)
"""


@pytest.mark.parametrize(("edit", "calls"), [("", 11), ("# Changed.", 14)])
def test_an_interrupted_run_resumes_unless_its_code_has_changed(command, monkeypatch, edit, calls):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "entrant", raising=False)
    Path("entrant.py").write_text(INTERRUPTED)
    line = "bench score --add Mine=entrant:make --only task=CandyBandit-v0 --jobs 1"
    command(line, status=130)
    Path("helper.py").write_text(edit)
    assert "| Mine " in command(line)
    assert len(Path("calls").read_text()) == calls
    command(f"{line} --resume-added")
    command(line)
    assert len(Path("calls").read_text()) == calls + 10


@pytest.mark.parametrize(
    ("entry", "message"),
    [("mine.py", "module:function"), ("no_such_module:make", "no_such_module"), ("json:nothing", "named nothing")],
)
def test_a_wrong_entrant_is_named(command, monkeypatch, entry, message):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    assert message in command(f"bench score --add {entry}", status=2)


@pytest.mark.slow
def test_the_manuals_entrant_gets_its_table_from_the_command(tmp_path):
    (tmp_path / "mine.py").write_text(examples(ROOT / "docs/score.md")[0])
    line = [Path(sys.executable).with_name("pentathlon"), "bench", "score", "--add", "LinearQ=mine:LinearQ", "--quick"]
    printed = subprocess.run(line, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert ("LinearQ (smoke test)" in printed, "cannot play" in printed) == (True, False)


def test_the_stored_results_of_protocol_1_still_give_their_table():
    rows = read_results(ROOT / "tests/scripts/format-2/score-results.json.gz").rows
    board = tables_of("score", rows)["leaderboard"].set_index("Algorithm")
    assert (str(board.loc["SB3 PPO", "Score"]), "LinearQ" in board.index) == ("91.0 [89.8, 92.0]", True)
