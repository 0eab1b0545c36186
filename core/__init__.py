"""Five reinforcement-learning problems. Importing this package registers their ids, and loads no more."""

from pentathlon.registry import register, register_game

__version__ = "0.1.0"
__all__ = ["register", "register_game"]

register("CandyBandit-v0", "pentathlon.envs.bandit.env:CandyBandit")
register("TelcoChurn-v0", "pentathlon.envs.churn.env:TelcoChurn")
register("SyntheticChurn-v0", "pentathlon.envs.churn.env:SyntheticChurn")
register("TableBandit-v0", "pentathlon.envs.churn.env:TableBandit")
register("FlapPyBird-v0", "pentathlon.envs.flappy.env:FlappyBird")
register_game("HideAndSeek-v0", "pentathlon.envs.hide_and_seek.env:HideAndSeek")
register_game("LoadBalancing-v0", "pentathlon.envs.load_balancing.env:LoadBalancing")
register("Seeker-v0", "pentathlon.envs.hide_and_seek.solo:Seeker")
register("Hider-v0", "pentathlon.envs.hide_and_seek.solo:Hider")
