"""Five reinforcement-learning problems. Importing this package registers their ids, and loads no more."""

from pentathlon.registry import register, register_game, register_study, register_trainer

__version__ = "0.1.0"
__all__ = ["register", "register_game", "register_study", "register_trainer"]

register("CandyBandit-v0", "pentathlon.envs.bandit.env:CandyBandit")
register("TelcoChurn-v0", "pentathlon.envs.churn.env:TelcoChurn")
register("TelcoChurn-v1", "pentathlon.envs.churn.env:TelcoChurnV1")
register("SyntheticChurn-v0", "pentathlon.envs.churn.env:SyntheticChurn")
register("SyntheticChurn-v1", "pentathlon.envs.churn.env:SyntheticChurnV1")
register("TableBandit-v0", "pentathlon.envs.churn.env:TableBandit")
register("FlapPyBird-v0", "pentathlon.envs.flappy.env:FlappyBird")
register("FlapPyBird-v1", "pentathlon.envs.flappy.env:FlappyBirdV1")
register_game("HideAndSeek-v0", "pentathlon.envs.hide_and_seek.env:HideAndSeek")
register_game("HideAndSeek-v1", "pentathlon.envs.hide_and_seek.env:HideAndSeekV1")
register_game("LoadBalancing-v0", "pentathlon.envs.load_balancing.env:LoadBalancing")
register_game("LoadBalancing-v1", "pentathlon.envs.load_balancing.env:LoadBalancingV1")
register("Seeker-v0", "pentathlon.envs.hide_and_seek.solo:Seeker")
register("Seeker-v1", "pentathlon.envs.hide_and_seek.solo:SeekerV1")
register("Hider-v0", "pentathlon.envs.hide_and_seek.solo:Hider")
register("Hider-v1", "pentathlon.envs.hide_and_seek.solo:HiderV1")

register_trainer("random", "pentathlon.trainers.random.agent:RandomAgent")
register_trainer("epsilon-greedy", "pentathlon.trainers.bandits.epsilon_greedy:EpsilonGreedy")
register_trainer("ucb", "pentathlon.trainers.bandits.ucb:UCB")
register_trainer("thompson", "pentathlon.trainers.bandits.thompson:ThompsonSampling")
register_trainer("horizon-index", "pentathlon.trainers.bandits.horizon_index:HorizonIndex")
register_trainer("contextual", "pentathlon.trainers.contextual.bandit:ContextualBandit")
register_trainer("linucb", "pentathlon.trainers.contextual.linear:LinUCB")
register_trainer("linear-thompson", "pentathlon.trainers.contextual.linear:LinearThompson")
register_trainer("q-learning", "pentathlon.trainers.tabular.q_learning:QLearning")
register_trainer("drqn", "pentathlon.trainers.deep.drqn:DRQN")
register_trainer("self-play", "pentathlon.trainers.deep.self_play:SelfPlay")
register_trainer("co-learning", "pentathlon.trainers.colearning.trainer:CoLearning")
register_trainer("ppo", "pentathlon.trainers.deep.baselines:PPO")
register_trainer("recurrent-ppo", "pentathlon.trainers.deep.baselines:RecurrentPPO")

register_study("speed", "pentathlon.scripts.bench.studies.speed")
register_study("returns", "pentathlon.scripts.bench.studies.returns")
register_study("bandit", "pentathlon.scripts.bench.studies.bandit")
register_study("churn", "pentathlon.scripts.bench.studies.churn")
register_study("flappy", "pentathlon.scripts.bench.studies.flappy")
register_study("hide-and-seek", "pentathlon.scripts.bench.studies.hide_and_seek")
register_study("load-balancing", "pentathlon.scripts.bench.studies.load_balancing")
