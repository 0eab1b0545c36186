import json
from pathlib import Path

import pytest

from pentathlon.scripts.experiments.tuning import Search
from pentathlon.trainers import SelfPlay

SEARCH = "tune CandyBandit-v0 --algo epsilon-greedy --steps 200 --episodes 500 --seeds 2 --batch 3"


def trials(printed):
    return [line for line in printed.splitlines() if line.startswith("trial")]


def test_a_search_is_the_same_on_two_workers_and_after_a_break(command):
    whole = trials(command(f"{SEARCH} --trials 9 --jobs 2 --out whole"))
    command(f"{SEARCH} --trials 7 --jobs 1 --out broken")
    assert trials(command(f"{SEARCH} --trials 9 --jobs 1 --out broken")) == whole[7:]
    assert Path("whole/best.json").read_bytes() == Path("broken/best.json").read_bytes()


def test_a_failed_trial_is_reported_and_the_search_goes_on(command, monkeypatch):
    scores = iter([0.5, None, 0.7, 0.6])
    monkeypatch.setattr(Search, "score", lambda *_: float(next(scores)))
    printed = trials(command(f"{SEARCH} --trials 4 --jobs 1"))
    assert "TypeError" in printed[1]
    assert printed[3] == "trial 4 of 4: return 0.6 (best 0.7)"


def test_a_mistaken_search_does_not_claim_its_folder(command):
    assert "unknown metric" in command(f"{SEARCH} --trials 1 --jobs 1 --metric joy", status=2)
    assert len(trials(command(f"{SEARCH} --trials 1 --jobs 1"))) == 1


def test_a_bandit_is_scored_by_what_it_earns_while_it_learns(command):
    search = "tune CandyBandit-v0 --algo epsilon-greedy --steps 2000 --trials 1 --jobs 1"
    careful, wasteful = (
        float(trials(command(f"{search} --epsilon {epsilon} --out {epsilon}"))[0].split()[5]) for epsilon in (0.1, 1)
    )
    assert careful > 0.75 > 0.45 > wasteful


def test_a_search_goes_on_after_a_kill_that_left_a_lock_and_half_a_line(command):
    command(f"{SEARCH} --trials 1 --jobs 1 --out search")
    Path("search/trials.log.lock").symlink_to("trials.log")
    with Path("search/trials.log").open("a") as journal:
        journal.write('{"op_code":4,"wor')
    assert len(trials(command(f"{SEARCH} --trials 2 --jobs 1 --out search"))) == 1
    assert len(trials(command(f"{SEARCH} --trials 3 --jobs 1 --out search"))) == 1


def test_a_search_leaves_someone_elses_folder_alone(command):
    Path("best.json").write_text("[1]")
    assert "holds no search" in command(f"{SEARCH} --trials 1 --jobs 1 --out .", status=2)
    assert ([path.name for path in Path().iterdir()], json.loads(Path("best.json").read_text())) == (["best.json"], [1])


@pytest.mark.parametrize(
    ("env_id", "searched", "idle"),
    [("HideAndSeek-v0", "train_every", "q_lambda"), ("HideAndSeek-v1", "q_lambda", "train_every")],
)
def test_a_search_starts_from_the_settings_in_use_and_leaves_out_those_with_no_effect(env_id, searched, idle, command):
    command(f"tune {env_id} --max-cycles 3 --steps 300 --episodes 2 --trials 1 --jobs 1 --out search")
    tried = json.loads(Path("search/best.json").read_bytes())["settings"]
    assert (searched in tried, idle in tried) == (True, False)
    assert tried.items() <= vars(SelfPlay(env_id).settings).items()
    listed = command(f"list {env_id}")
    assert [f"tries --{name.replace('_', '-')}" in listed for name in (searched, idle)] == [True, False]
    assert "MISSING" not in listed
