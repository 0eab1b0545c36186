"""What `eval` adds for the contest, where a model's return against itself says little."""

from typing import Any

from pentathlon.envs.contest.config import ContestConfig
from pentathlon.envs.contest.matches import match, win_shares
from pentathlon.envs.contest.players import BayesianPlayer
from pentathlon.scripts.reporting.report import Report
from pentathlon.trainers.common.estimates import estimate

GAMES = 200


class ContestReport(Report):
    def after_evaluation(self, options: dict[str, Any]) -> str:
        config = ContestConfig(**{name: options[name] for name in ContestConfig.field_names() if name in options})
        candy = match([self.model, *[BayesianPlayer()] * (config.n_players - 1)], GAMES, **vars(config))
        wins = estimate(100 * win_shares(candy)[:, 0], within=(0, 100))
        return f"With Bayesian players in the other seats, it wins {wins:.1f}% of {GAMES} games"
