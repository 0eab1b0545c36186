"""Flappy Bird the plain way: pipes at places on the screen, and boxes that overlap."""

import numpy as np


def overlap(one, other):
    (x, y, width, height), (other_x, other_y, other_width, other_height) = one, other
    return x < other_x + other_width and other_x < x + width and y < other_y + other_height and other_y < y + height


class PlainFlappy:
    def __init__(self, tops, gap=100, deadly_ceiling=False):
        self.deadly_ceiling = deadly_ceiling
        self.gap, self.y, self.velocity, self.score = gap, 244, -9, 0
        self.pipes, self.passed, x = [], [], 488
        for number, top in enumerate(tops):
            self.pipes.append([x, top])
            x += 150 if number == 1 else 144 if number % 2 == 0 else 152

    def step(self, flap):
        """Returns whether the bird died."""
        if flap and self.y > -48:
            self.velocity = -9
        elif self.velocity < 10:
            self.velocity += 1
        self.y += self.velocity
        for pipe in self.passed + self.pipes:
            pipe[0] -= 4
        bird = (57, self.y, 34, 24)
        walls = [(x, y, 52, 1000) for x, top in self.pipes for y in (top - 1000, top + self.gap)]
        if self.deadly_ceiling:
            walls.append((0, -1000, 288, 1000))
        if self.y + 24 >= 404 or any(overlap(bird, wall) for wall in walls):
            return True
        self.score += sum(x + 26 <= 57 + 17 < x + 30 for x, _ in self.pipes)
        self.passed += [pipe for pipe in self.pipes if pipe[0] + 52 <= 57]
        self.pipes = [pipe for pipe in self.pipes if pipe[0] + 52 > 57]
        return False

    def observe(self):
        (x, top), (_, next_top) = self.pipes[:2]
        return [x - 57, top + self.gap - self.y, self.velocity, next_top - top]

    def observe_scaled(self):
        x0, y0, velocity, y1 = self.observe()
        return [x0 / 256, y0 / 128, velocity / 8, y1 / 128]

    def picture(self, size):
        """Every pixel in turn takes each box's shade, by the share of its height that the box covers."""
        boxes = [(0, 288, 404, 1000, 64)]
        for x, top in self.passed + self.pipes:
            boxes += [(x, x + 52, -1000, top, 112), (x, x + 52, top + self.gap, 404, 112)]
        boxes.append((39, 57, *sorted([self.y + 12, self.y + 12 - 4 * self.velocity]), 184))
        boxes.append((57, 91, self.y, self.y + 24, 255))
        image, edges = np.zeros((size, size)), np.linspace(-93, 419, size + 1)
        middles = (np.arange(size) + 0.5) * 288 / size
        for left, right, top, bottom, shade in boxes:
            share = np.outer(np.diff(edges.clip(top, bottom)) * size / 512, (left < middles) & (middles <= right))
            image += share * (shade - image)
        return image[..., None]


def can_die(policy, tops, gap=100):
    """A second checker, frame by frame on the plain model, with no shortcut and no idea of how spacings repeat
    beyond their parity. `policy` maps a list of observations to actions."""
    start = [(244, -9, 0, ((488, first), (632, second))) for first in tops for second in tops]
    seen, frontier = set(start), start
    while frontier:
        birds = []
        for y, velocity, _, pipes in frontier:
            birds.append(bird := PlainFlappy([], gap))
            bird.y, bird.velocity, bird.pipes = y, velocity, [list(pipe) for pipe in pipes]
        reached = set()
        for (_, _, number, _), bird, action in zip(
            frontier, birds, policy([bird.observe() for bird in birds]), strict=True
        ):
            if bird.step(action):
                return True
            if len(bird.pipes) == 2:
                reached.add((bird.y, bird.velocity, number, tuple(map(tuple, bird.pipes))))
                continue
            number = number + 1 if number < 3 else 2
            (x, top), spacing = bird.pipes[0], 150 if number == 1 else 152 if number % 2 else 144
            reached |= {(bird.y, bird.velocity, number, ((x, top), (x + spacing, after))) for after in tops}
        frontier = list(reached - seen)
        seen |= reached
    return False
