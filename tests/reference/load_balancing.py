"""Load balancing the plain way: deques of tasks that carry their own history."""

import math
from collections import deque
from dataclasses import dataclass, field

WAYS = {1: (-1, 0), 2: (0, 1), 3: (1, 0), 4: (0, -1)}


@dataclass
class Task:
    work: int
    visits: list = field(default_factory=list)  # Each (agent, step from which it was available there).


class PlainGrid:
    """It is told the arrivals, as (agent, work); all else it works out."""

    def __init__(self, size, mean_work):
        self.cells = [(row, column) for row in range(size) for column in range(size)]
        self.routing, self.processing = ({cell: deque() for cell in self.cells} for _ in range(2))
        self.estimate = dict.fromkeys(self.cells, mean_work)
        self.mean_work, self.now, self.rejected, self.service_times = mean_work, 0, 0, []
        self.unfinished = dict.fromkeys(self.cells, 0)

    def arrive(self, arrivals):
        for agent, work in arrivals:
            cell = self.cells[agent]
            if self.unfinished[cell] >= 512:
                self.rejected += 1
            else:
                self.unfinished[cell] += 1
                self.routing[cell].append(Task(work, [(cell, self.now)]))

    def beside(self, cell, action):
        return cell[0] + WAYS[action][0], cell[1] + WAYS[action][1]

    def mask(self, cell):
        may = bool(self.routing[cell]) and len(self.routing[cell][0].visits) <= 32
        return [1] + [int(may and self.beside(cell, action) in self.routing) for action in WAYS]

    def observe(self, cell, obs_type="lengths"):
        around = [len(self.processing.get(self.beside(cell, action), ())) for action in WAYS]
        lengths = [len(self.processing[cell]), len(self.routing[cell]), *around]
        return lengths if obs_type == "lengths" else [min(math.log2(1 + length) / 4, 3) for length in lengths]

    def tasks(self):
        return [task for cell in self.cells for task in (*self.routing[cell], *self.processing[cell])]

    def time_rewards(self, rejection_cost):
        """For the last step, once its arrivals have been told."""
        cost = self.present + rejection_cost * (self.rejected - self.rejected_before)
        share = (cost - sum(self.charges.values())) / len(self.cells)
        return [-(self.charges[cell] + share) / self.mean_work for cell in self.cells]

    def step(self, actions):
        rewards, forwarded = [], []
        self.charges, self.present, self.rejected_before = (
            dict.fromkeys(self.cells, 0),
            len(self.tasks()),
            self.rejected,
        )
        for cell, action in zip(self.cells, actions, strict=True):
            if not self.routing[cell]:
                rewards.append(0)
            elif action and self.mask(cell)[action]:
                rewards.append(1 / (1 + self.estimate[self.beside(cell, action)]))
                self.charges[cell] += 1 + self.estimate[self.beside(cell, action)]
                self.charges[self.beside(cell, action)] -= self.estimate[self.beside(cell, action)]
                forwarded.append((self.beside(cell, action), self.routing[cell].popleft()))
            else:
                rewards.append(1 / (self.mean_work * (len(self.processing[cell]) + 1)))
                self.processing[cell].append(self.routing[cell].popleft())
                self.charges[cell] += self.mean_work * len(self.processing[cell])
        for cell, task in forwarded:
            task.visits.append((cell, self.now + 1))
            self.routing[cell].append(task)
        self.service_times.append([])
        for queue in filter(None, self.processing.values()):
            queue[0].work -= 1
            if queue[0].work == 0:
                visits = queue.popleft().visits
                self.unfinished[visits[0][0]] -= 1
                self.service_times[-1].append(self.now + 1 - visits[0][1])
                for cell, since in visits:
                    self.estimate[cell] += 0.1 * (self.now + 1 - since - self.estimate[cell])
        self.now += 1
        return rewards
