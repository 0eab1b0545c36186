"""Hide and seek the plain way: sets of cells, and rays walked from grid line to grid line."""

import functools
import math

MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]  # North, east, south, west, as (x, y) with y downwards.


@functools.cache
def walk(degrees, reach):
    """Each (distance, cell entered, cells grazed) of a ray from the middle of (0, 0), clockwise from north."""
    dx, dy = math.sin(math.radians(degrees)), -math.cos(math.radians(degrees))
    step_x, step_y = (1 if dx > 0 else -1), (1 if dy > 0 else -1)
    x, y, crossings = 0, 0, []
    while True:
        to_x = (abs(x) + 0.5) / abs(dx) if abs(dx) > 1e-12 else math.inf
        to_y = (abs(y) + 0.5) / abs(dy) if abs(dy) > 1e-12 else math.inf
        distance, grazed = min(to_x, to_y), []
        if distance > reach - 1e-9:
            return crossings
        if abs(to_x - to_y) < 1e-9:
            grazed = [(x + step_x, y), (x, y + step_y)]
        x, y = x + step_x * (to_x < distance + 1e-9), y + step_y * (to_y < distance + 1e-9)
        crossings.append((distance, (x, y), grazed))


def radar(free, place, heading, opponents, teammates=(), reach=3.0):
    """37 rows of [distance, kind]. Any cell that is not in `free` is wall or border."""
    x, y = place
    rows = []
    for ray in range(37):
        row = [reach, 0]
        for distance, (dx, dy), grazed in walk(90 * heading - 90 + 5 * ray, reach):
            cell = (x + dx, y + dy)
            if cell not in free or (grazed and any((x + gx, y + gy) not in free for gx, gy in grazed)):
                row = [distance, 1]
            elif cell in opponents or cell in teammates:
                row = [distance, 2 if cell in opponents else 3]
            else:
                continue
            break
        rows.append(row)
    return rows


def image(rays, size, reach=3.0):
    """The radar's `rays` as `size` rows of grey pixels, each worked out on its own."""
    rows, depth = [], reach / 6
    for row in range(size):
        rows.append([])
        for column in range(size):
            right, forward = (2 * column + 1) / size - 1, 1 - (row + 0.5) / size
            distance, kind = rays[round((math.degrees(math.atan2(right, forward)) + 90) / 5)]
            beyond = math.hypot(right, forward) * (reach + depth) - distance
            rows[-1].append(64 if beyond < 0 else {0: 0, 1: 128, 2: 255, 3: 192}[kind] if beyond < depth else 0)
    return rows


def marked(rows, marks):
    """The cells of a map that hold one of `marks`."""
    return {(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark in marks}


def connected(free):
    reached, frontier = set(), [next(iter(free))]
    while frontier:
        x, y = cell = frontier.pop()
        if cell in free and cell not in reached:
            reached.add(cell)
            frontier += [(x + dx, y + dy) for dx, dy in MOVES]
    return reached == free


def is_seeker(name):
    return name.startswith("seeker")


class PlainGame:
    def __init__(self, free, places, headings, reach=3.0, zero_sum_over=None):
        """`zero_sum_over` is the length of a game with zero-sum rewards. With None the rewards are shaped."""
        self.zero_sum_over, self.steps = zero_sum_over, 0
        self.free, self.places, self.headings, self.reach = free, dict(places), dict(headings), reach
        self.living = list(places)
        self.saw = {name: self.nearest_opponent(name) is not None for name in places}

    def observe(self, name):
        others = [other for other in self.living if other != name]
        opponents = {self.places[other] for other in others if is_seeker(other) != is_seeker(name)}
        teammates = {self.places[other] for other in others if is_seeker(other) == is_seeker(name)}
        return radar(self.free, self.places[name], self.headings[name], opponents, teammates, self.reach)

    def nearest_opponent(self, name):
        return min((distance for distance, kind in self.observe(name) if kind == 2), default=None)

    def step(self, actions):
        """Returns the observations, rewards and terminations of those who acted."""
        before, rewards = dict(self.places), {}
        for name, action in actions.items():
            self.headings[name] = (self.headings[name] + action // 2) % 4
            (x, y), (dx, dy) = before[name], MOVES[self.headings[name]]
            if action % 2 and (x + dx, y + dy) in self.free:
                self.places[name], rewards[name] = (x + dx, y + dy), -1 if is_seeker(name) else 1
            else:
                rewards[name] = -5 if action % 2 else -3
        now = self.places
        captures = [
            (seeker, hider)
            for seeker in actions
            for hider in actions
            if is_seeker(seeker) and not is_seeker(hider)
            if now[seeker] == now[hider] or (now[seeker], now[hider]) == (before[hider], before[seeker])
        ]
        self.living = [name for name in self.living if name not in [hider for _, hider in captures]]
        for name in actions:
            nearest = self.nearest_opponent(name)
            if nearest is None:
                sight = -5 if self.saw[name] else 0
            else:
                sight = 2.5 if self.saw[name] and nearest < 1 - 1e-9 else 0.5 if nearest < 2 - 1e-9 else 0.25
            rewards[name] += sight if is_seeker(name) else -sight
            self.saw[name] = nearest is not None
        for seeker, hider in captures:
            rewards[seeker], rewards[hider] = 100, -100
        self.steps += 1
        if self.zero_sum_over:
            rewards, seekers = dict.fromkeys(actions, 0), list(filter(is_seeker, now))
            for hider in {hider for _, hider in captures}:
                stake = (self.zero_sum_over - self.steps) / self.zero_sum_over / (len(now) - len(seekers))
                rewards[hider] -= stake
                for seeker in seekers:
                    rewards[seeker] += stake / len(seekers)
        observations = {name: self.observe(name) for name in actions}
        if all(map(is_seeker, self.living)):
            self.living = []
        return observations, rewards, {name: name not in self.living for name in actions}
