like: LoadBalancing-v0
metric: agent/return
minimize: false
model: model-v1.zip # CoLearning, after 200,000 steps from seed 0.
settings:
  co-learning:
    sharing: novel
  # A decision is charged at once, so neither network looks ahead.
  pqn:
    net_arch: [32, 32]
    duelling: true
    n_envs: 1
    n_steps: 2
    n_minibatches: 1
    n_epochs: 1
    episode_cutoff: 200 # Or else the queues that early play builds up would last for thousands of steps.
    gamma: 0.0
    reward_scale: 1.0
    gap_widening: 0.0
    initial_value: 0.0
    learning_rate: 0.004
    learning_rate_half_life: 2000
    averaging: 0.2
    epsilon_start: 0.0
    epsilon_end: 0.0
    temperature: 0.4
    temperature_predict: 0.02
  ppo: {n_envs: 1, n_steps: 32, batch_size: 800, n_epochs: 2, gamma: 0.0, learning_rate: 0.003, ent_coef: 0.001}
