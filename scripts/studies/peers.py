"""Other libraries at the same work. None is a dependency: ``make peers`` installs them."""

import gymnasium

from pentathlon.scripts.studies.stopwatch import Work, single


def flappy_bird_gymnasium() -> Work:
    import flappy_bird_gymnasium  # noqa: F401

    return single("FlappyBird-v0", use_lidar=False)


def mabwiser_thompson() -> Work:
    """A decision and an update at every pull, on our own environment."""
    from mabwiser.mab import MAB, LearningPolicy

    env = gymnasium.make("CandyBandit-v0")
    env.reset(seed=0)
    agent = MAB(list(range(6)), LearningPolicy.ThompsonSampling(), seed=0)
    agent.fit([], [])

    def work() -> float:
        for _ in range(100):
            machine = agent.predict()
            agent.partial_fit([machine], [env.step(machine)[1]])
        return 100

    return work
