"""The contest and its exact posterior, written plainly. Nothing here comes from the kernels."""

import math


def splitmix_draws(state):
    """Whole numbers from 0 to 100, from the generator's published definition."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield ((bits ^ bits >> 31) >> 11) * 101 >> 53


class PlainContest:
    def __init__(self, thresholds, draws, n_players=2, max_cycles=1999, decay=0.97):
        self.thresholds, self.draws = list(thresholds), draws
        self.n_players, self.max_cycles, self.decay = n_players, max_cycles, decay
        self.moves, self.rewards = [], []

    def step(self, machines):
        self.moves.append(list(machines))
        self.rewards.append([int(next(self.draws) < self.thresholds[machine]) for machine in machines])
        for machine in machines:
            self.thresholds[machine] *= self.decay
        return self.rewards[-1], len(self.moves) == self.max_cycles

    def observe(self, player):
        count = len(self.thresholds)
        pulls, wins, rival_pulls = [0] * count, [0] * count, [0] * count
        for machines, rewards in zip(self.moves, self.rewards, strict=True):
            wins[machines[player]] += rewards[player]
            for seat, machine in enumerate(machines):
                (pulls if seat == player else rival_pulls)[machine] += 1
        last = self.moves[-1] if self.moves else [count] * self.n_players
        time = [len(self.moves), self.max_cycles - len(self.moves)]
        return pulls + wins + rival_pulls + last[player:] + last[:player] + time

    def bayesian_score(self, player, machine, deviations):
        """Replays the game under each first threshold that the machine might have had."""
        weights, wear = [1.0] * 101, 1.0
        for machines, rewards in zip(self.moves, self.rewards, strict=True):
            if machines[player] == machine:
                chances = [sum(draw < first * wear for draw in range(101)) / 101 for first in range(101)]
                likelihoods = chances if rewards[player] else [1 - chance for chance in chances]
                weights = [weight * likelihood for weight, likelihood in zip(weights, likelihoods, strict=True)]
            for _ in range(machines.count(machine)):
                wear *= self.decay
        mean = sum(first * weight for first, weight in enumerate(weights)) / sum(weights)
        variance = sum((first - mean) ** 2 * weight for first, weight in enumerate(weights)) / sum(weights)
        return (mean + deviations * math.sqrt(variance)) * wear
