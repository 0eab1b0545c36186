"""The contest's round robin and ratings, and a person's seat in it."""

import numpy as np
import pygame
import pytest

from pentathlon.envs.contest.players import CountingPlayer, RandomPlayer
from pentathlon.scripts.bench import bench
from pentathlon.scripts.bench.ratings import ratings
from pentathlon.scripts.experiments.first_seat import FirstSeat
from tests.scripts.test_cli import press


def test_ratings_recover_the_strengths_behind_the_games():
    rng, true = np.random.default_rng(0), {"a": 200, "b": 0, "c": -400}
    pairs = [("a", "b"), ("c", "a"), ("b", "c")]
    scores = {
        (one, other): rng.random(2000) < 1 / (1 + 10 ** ((true[other] - true[one]) / 400)) for one, other in pairs
    }
    rated = ratings(scores, "b")
    assert rated["b"].mean == 0
    assert all(rated[name].low < true[name] < rated[name].high < rated[name].low + 60 for name in "ac")


def test_a_player_who_never_loses_has_a_finite_rating():
    assert ratings({("a", "b"): np.ones(1000)}, "b")["a"].mean == pytest.approx(400 * np.log10(2001))


def test_added_players_meet_ours_and_each_other(tmp_path):
    add = {"mine": lambda env, seed: CountingPlayer(), "yours": lambda env, seed: RandomPlayer()}
    rows, failures, report = bench("contest", add, quick=True, only=["part=round-robin"], jobs=1, out=tmp_path)
    margins = rows.set_index(["algorithm", "rival"])["margins"]
    assert (failures, len(margins)) == ([], 9 * 8 / 2)
    assert margins["mine", "Bayesian"] == margins["counting", "Bayesian"]
    assert min(margins["mine", "yours"]) > 0
    assert "Wins against yours" in report.read_text(encoding="utf-8")


def test_eval_says_how_a_model_fares_against_the_bayesian_player(command):
    command("train CandyContest-v0 --algo random --steps 10 --max-cycles 300 --n-players 3 --seed 0 --out run")
    assert float(command("eval run --episodes 2").partition("it wins ")[2].split()[0]) < 10


def test_a_person_can_play_the_shipped_model(command, monkeypatch):
    press(monkeypatch, [pygame.K_RIGHT, pygame.K_DOWN, pygame.K_a, *[pygame.K_SPACE] * 11])
    assert command("play CandyContest-v0 --n-machines 9 --max-cycles 5 --seed 0").count("player_1's return") == 2


def test_the_persons_rivals_know_the_decay():
    """With a decay of 0 a pull ruins its machine, so they try a new one at every move."""
    seat = FirstSeat("CandyContest-v0", n_machines=60, n_players=3, decay=0)
    seat.reset(seed=0)
    for _ in range(25):
        seat.step(0)
    assert seat.states["pulls"][0, 1:3].max() == 1
