import json
from pathlib import Path

import gymnasium
import pygame
import pytest
from numpy.testing import assert_equal
from PIL import Image

from pentathlon.scripts.cli import main
from pentathlon.scripts.reporting.plots import read_progress
from pentathlon.trainers import load
from pentathlon.trainers.common import checkpoint
from tests.support import GAME_IDS, PROBLEM_IDS, python


def test_list_shows_every_id_and_its_flags(command):
    listed = command("list")
    assert all(env_id in listed for env_id in PROBLEM_IDS + GAME_IDS)
    assert {"--gap", "--bin-widths"} <= set(command("list FlapPyBird-v0").split())
    assert "train" in command("")


def test_a_run_folder_is_complete_and_never_overwritten(command):
    command("train CandyBandit-v0 --probabilities 0.1,0.9 --algo ucb --index=kl")
    command("train CandyBandit-v0 --algo ucb")
    first = Path("runs/CandyBandit-v0-ucb")
    assert {path.name for path in first.iterdir()} == {"model.zip", "progress.csv", "settings.json", "learning.png"}
    stored = json.loads((first / "settings.json").read_bytes())
    assert (stored["options"]["probabilities"], stored["settings"]["index"]) == ([0.1, 0.9], "kl")
    assert "numba" in stored["versions"]
    assert "regret: 0 [0, 0]" in command(f"eval {first}")
    assert len(load("runs/CandyBandit-v0-ucb-2").pulls) == 6
    assert "not empty" in command(f"train CandyBandit-v0 --out {first}", status=2)
    command(f"train CandyBandit-v0 --settings {first}/settings.json --out again")
    assert_equal(load("again").pulls, load(first).pulls)


def test_a_resumed_run_equals_an_unbroken_one(command):
    flags = "FlapPyBird-v0 --preset plain --gap 120"
    command(f"train {flags} --steps 60000 --out whole")
    command(f"train {flags} --steps 25000")
    assert "has finished" in command("train FlapPyBird-v0 --resume", status=2)
    assert "keeps its options" in command("train FlapPyBird-v0 --resume --gap 90", status=2)
    command(f"train {flags} --steps 60000 --resume")
    resumed, whole = (checkpoint.read(folder)[1] for folder in ("runs/FlapPyBird-v0-q-learning", "whole"))
    assert_equal(resumed["model/values"], whole["model/values"])
    assert read_progress(Path("runs/FlapPyBird-v0-q-learning"))["step"].iloc[-1] == 60_000


def test_someone_elses_id_trains_resumes_and_is_evaluated(command):
    command("train FrozenLake-v1 --env.is_slippery false --steps 3000 --out lake")
    command("train FrozenLake-v1 --steps 6000 --out lake --resume")
    assert "return: 1 [1, 1]" in command("eval lake")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fly", "fly"),
        ("train", "ID"),
        ("train FlappyBirb-v0", "FlappyBirb"),
        ("train FlapPyBird-v0 --gapp 3", "did you mean gap"),
        ("train FlapPyBird-v0 --gap wide", "gap must be"),
        ("train FlapPyBird-v0 --steps many", "--steps"),
        ("train FlapPyBird-v0 --algo sarsa", "unknown algorithm"),
        ("train FlapPyBird-v0 --preset none", "unknown preset"),
        ("train FlapPyBird-v0 stray", "unexpected argument"),
        ("train FlapPyBird-v0 --resume", "no run"),
        ("train FlapPyBird-v0 --settings absent.json", "absent.json"),
        ("train FrozenLake-v1 --env.slope 3", "slope"),
        ("train FrozenLake-v1 --env.map_name 9x9", "9x9"),
        ("train atari/pong-v3 --algo random", "pettingzoo[atari]"),
        ("train CandyBandit-v0 --probabilities 2 --tensorboard --out deep/run", "probabilities"),
        ("train HideAndSeek-v0 --algo ucb", "single-agent"),
        ("train Pendulum-v1", "Discrete actions"),
        ("eval nowhere", "nowhere"),
        ("eval CandyBandit-v0", "no trained model"),
        ("play HideAndSeek-v0", "Seeker-v0"),
        ("bench nothing", "unknown study"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(command, line, cause):
    message = command(line, status=2)
    assert cause in message
    assert message.count("\n") == 1
    assert not list(Path().iterdir())


def test_eval_and_watch_say_when_they_reach_their_caps(command):
    command("train FlapPyBird-v0 --algo random --steps 10 --out run")
    assert "3 episodes reached the cap of 5 steps" in command("eval run --episodes 3 --max-steps 5")
    assert "cap of 4 steps" in command("watch run --steps 4")
    assert "cap of 6 steps" in command("watch run/model.zip --gif bird.gif --steps 6")
    assert "bird.gif exists" in command("watch run --gif bird.gif --steps 2", status=2)
    with Image.open("bird.gif") as animation:
        assert (animation.size, animation.n_frames) == ((288, 512), 7)


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo"])
def test_the_baselines_share_the_run_folder_eval_and_watch(command, algo):
    command(f"train Seeker-v0 --algo {algo} --steps 64 --n-envs 2 --max-cycles 5 --out run")
    assert type(load("run").sb3).__module__.startswith(("stable_baselines3", "sb3_contrib"))
    assert "caught" in command("eval run --episodes 2")
    assert "run.gif" in command("watch run --gif run.gif --steps 2")


def press(monkeypatch, keys):
    """Each poll of the keyboard finds the next key, or none; Esc comes last."""
    script = iter([*keys, pygame.K_ESCAPE])
    monkeypatch.setattr(pygame.time, "Clock", lambda: type("Hasty", (), {"tick": lambda *_: 0})())
    monkeypatch.setattr(
        pygame.event,
        "get",
        lambda: [pygame.event.Event(pygame.KEYDOWN, key=key, mod=0)] if (key := next(script)) else [],
    )


@pytest.mark.parametrize("key", [pygame.K_SPACE, pygame.K_UP])
def test_a_person_can_fly(command, monkeypatch, key):
    press(monkeypatch, [key] + [None] * 60)
    assert "Game over: score 0" in command("play")
    press(monkeypatch, ([key] + [None] * 18) * 4)
    assert "Game over" not in command("play")


@pytest.mark.parametrize("env_id", ["Seeker-v0", "Hider-v0"])
def test_a_person_can_walk(command, monkeypatch, env_id):
    start = gymnasium.make(env_id, size=16, n_walls=0)
    start.reset(seed=3)
    grid = start.problem.constants.arena.grid
    column = start.states[0]["cell"][start.problem.constants.player] % grid.stride - grid.margin
    press(monkeypatch, [pygame.K_LEFT] * 20)
    printed = command(f"play {env_id} --size 16 --n-walls 0 --max-cycles 20 --opponent random --seed 3")
    assert f"Game over: caught 0, wall_hits {20 - column}," in printed


def test_tuning_resumes_and_its_result_trains(command):
    search = "tune CandyBandit-v0 --algo epsilon-greedy --steps 200 --episodes 50 --decay 1 --jobs 1 --out search"
    command(f"{search} --trials 2")
    assert [line.split(":")[0] for line in command(f"{search} --trials 3").splitlines()[:-1]] == ["trial 3 of 3"]
    assert "other arguments" in command(f"{search} --trials 4 --seeds 2", status=2)
    command("train CandyBandit-v0 --settings search/best.json --out run")
    assert load("run").settings.epsilon == json.loads(Path("search/best.json").read_bytes())["settings"]["epsilon"]


def test_without_torch_the_error_gives_the_install_command():
    code = "import sys; sys.modules['torch'] = None; sys.stderr = sys.stdout; from pentathlon.scripts.cli import main"
    assert "pip install '.[deep]'" in python(f"{code}; main(['train', 'Seeker-v0'])")


def test_verify_fails_with_gaps_that_watch_shows(command, capsys):
    command("train FlapPyBird-v0 --steps 300000 --out 'weak bird'")
    assert main(["verify", "weak bird"]) == 1
    suggested = capsys.readouterr().out.partition("See it: pentathlon ")[2]
    assert "cap" not in command(f"{suggested} --gif death.gif")


def test_an_unwinnable_gap_is_reported(command):
    assert "makes the game unwinnable" in command("train FlapPyBird-v0 --gap 50 --prove-after 1000", status=2)


@pytest.mark.slow
def test_plain_training_of_the_bird_ends_with_a_proof(command):
    assert "Proved" in command("train FlapPyBird-v0 --gap 110 --out run")
    assert "with gap=110 the bird never dies" in command("verify run")


def test_list_shows_an_ids_presets_and_search_ranges(command):
    listed = command("list TableBandit-v0 --algo linucb")
    assert "--preset: online" in listed
    assert "--ridge: 0.3 to 1000" in listed


def test_running_out_of_memory_gets_one_line(command, monkeypatch):
    def exhaust():
        raise MemoryError

    monkeypatch.setattr("pentathlon.scripts.cli.listing.list_all", exhaust)
    assert command("list", status=2).strip() == "pentathlon: out of memory"
