"""`pentathlon demo`: trains each problem briefly, and leaves its plots and an animation."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

from pentathlon.scripts import runs
from pentathlon.scripts.defaults import defaults_for
from pentathlon.scripts.subjects import open_subject
from pentathlon.scripts.watching import write_gif
from pentathlon.trainers import evaluate

STEPS = {
    "CandyBandit-v0": 2000,
    "SyntheticChurn-v0": 20_000,
    "FlapPyBird-v0": 200_000_000,
    "Seeker-v0": 300_000,
    "LoadBalancing-v0": 10_000,
}
_NEEDS_TORCH = ("drqn", "self-play")


def demo(folder: Path, share: float, report: Callable[[str], None]) -> None:
    for env_id, steps in STEPS.items():
        defaults, run = defaults_for(env_id), folder / env_id
        if defaults.algo in _NEEDS_TORCH and importlib.util.find_spec("torch") is None:
            report(f"{env_id} is left out, as it needs PyTorch: pip install '.[deep]'")
            continue
        report(f"Training {defaults.algo} on {env_id}")
        plan = runs.Plan(env_id, defaults.algo, 0, max(1, round(share * steps)), None, defaults.options, {})
        model = runs.start(plan, run)
        runs.train(model, plan, run, lambda line: None)
        subject = open_subject(str(run))
        result = evaluate(model, env_id, defaults.episodes, max_steps=100_000, env_kwargs=subject.options)
        capped = f" ({result.capped} episodes were cut off at 100,000 steps)" if result.capped else ""
        frames = 20 * model.task.env.metadata["render_fps"]
        write_gif(subject, run / "play.gif", seed=0, steps=round(share * min(frames, 300)))
        report(f"  {defaults.metric}: {result[defaults.metric]}{capped}")
        report(f"  plots: {run / 'learning.png'}\n  animation: {run / 'play.gif'}")
    report(f"Everything is in {folder.resolve()}")
