"""The Gaussian testbed and the book's update rules, the plain way."""

import math


class PlainTestbed:
    """`draw()` returns the next standard normal number."""

    def __init__(self, draw, arms=None, means=None, offset=0.0, noise=1.0, drift=0.0):
        self.draw, self.noise, self.drift = draw, noise, drift
        drawn = [draw() for _ in range(len(means) if means else arms or 10)]
        self.means = [offset + mean for mean in means or drawn]

    def pull(self, arm):
        reward = self.means[arm] + self.noise * self.draw()
        info = {"regret": max(self.means) - self.means[arm], "optimal": self.means[arm] == max(self.means)}
        if self.drift:
            self.means = [mean + self.drift * self.draw() for mean in self.means]
        return reward, info


def estimates(pulls, arms, initial_value, step_size):
    """Equation 2.5 of Sutton and Barto, after the (arm, reward) `pulls`."""
    values = [initial_value] * arms
    for arm, reward in pulls:
        values[arm] += step_size * (reward - values[arm])
    return values


def discounted(pulls, arm, discount):
    """The weight and the mean of an arm's rewards."""
    own = [(discount**age, reward) for age, (pulled, reward) in enumerate(reversed(pulls)) if pulled == arm]
    total = sum(weight for weight, _ in own)
    return total, sum(weight * reward for weight, reward in own) / total if own else 0.0


def gradient_policy(pulls, arms, step_size, baseline):
    """Equations 2.11 and 2.12."""

    def softmax():
        return [math.exp(one) / sum(map(math.exp, preferences)) for one in preferences]

    preferences, rewards = [0.0] * arms, [reward for _, reward in pulls]
    for time, (pulled, reward) in enumerate(pulls):
        earlier = rewards[:time] or [reward]
        step = step_size * (reward - baseline * sum(earlier) / len(earlier))
        for arm, chance in enumerate(softmax()):
            preferences[arm] += step * (1 - chance) if arm == pulled else -step * chance
    return softmax()
