"""Flappy Bird the plain way: pipes at places on the screen, and boxes that overlap."""


def overlap(one, other):
    (x, y, width, height), (other_x, other_y, other_width, other_height) = one, other
    return x < other_x + other_width and other_x < x + width and y < other_y + other_height and other_y < y + height


class PlainFlappy:
    def __init__(self, tops, gap=100):
        self.gap, self.y, self.velocity, self.score = gap, 244, -9, 0
        self.pipes, x = [], 488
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
        for pipe in self.pipes:
            pipe[0] -= 4
        bird = (57, self.y, 34, 24)
        walls = [(x, y, 52, 1000) for x, top in self.pipes for y in (top - 1000, top + self.gap)]
        if self.y + 24 >= 404 or any(overlap(bird, wall) for wall in walls):
            return True
        self.score += sum(x + 26 <= 57 + 17 < x + 30 for x, _ in self.pipes)
        self.pipes = [pipe for pipe in self.pipes if pipe[0] + 52 > 57]
        return False

    def observe(self):
        (x, top), (_, next_top) = self.pipes[:2]
        return [x - 57, top + self.gap - self.y, self.velocity, next_top - top]
