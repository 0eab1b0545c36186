import io

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

from pentathlon.scripts.bench.bandits import compare
from pentathlon.scripts.notebook import watch
from pentathlon.trainers import UCB, RandomAgent, evaluate, logs
from tests.support import ROOT


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")  # Jupyter's.
def test_the_tutorial_runs_and_shows_a_bar_tables_and_an_episode(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.output_type == "stream"] == []
    bar, evaluation, episode, score, _ = (output.data["text/html"] for output in outputs)
    assert "30,000,000 steps" in bar
    assert "<td>score</td>" in evaluation
    assert "data:image/gif" in episode
    assert all(f"<td>{name}</td>" in score for name in ("Best so far (smoke test)", "SB3 PPO"))


def test_watch_films_one_episode_or_the_steps_that_are_asked_for():
    def seconds(clip):
        film = Image.open(io.BytesIO(clip.gif))
        return [film.seek(frame) or film.info["duration"] / 1000 for frame in range(film.n_frames)]

    *flight, crash = seconds(watch(RandomAgent("FlapPyBird-v1", seed=0)))
    assert (max(flight) < 0.1, 10 < len(flight) < 100, crash >= 1) == (True, True, True)
    assert len(seconds(watch("FlapPyBird-v1", steps=5))) == len(seconds(watch(UCB("CandyBandit-v0"), steps=5))) == 6
    with pytest.raises(ValueError, match="pass an id"):
        watch({})


def test_results_show_as_tables_in_which_names_stay_text():
    assert "<td>regret</td>" in evaluate(UCB("CandyBandit-v0"), "CandyBandit-v0")._repr_html_()
    assert "<td>&lt;b&gt;</td>" in compare({"<b>": UCB}, steps=10, runs=3)._repr_html_()
    policy = logs.load(ROOT / "tests/logs/format-2/run")
    assert all(offer in policy._repr_html_() for offer in policy.offers[:2])
