algo: drqn
steps: 1_000_000
episodes: 500
model: model.zip
role: seeker

settings:
  pqn:
    encode_radar: true
    net_arch: [32]
    n_envs: 256
    n_steps: 8
    n_epochs: 1
    gamma: 0.965
    q_lambda: 0.33
    gap_widening: 0.65
    initial_value: 1.0
    learning_rate: 0.011
    learning_rate_half_life: 20_000
    averaging: 0.12
    epsilon_start: 0.0
    epsilon_end: 0.0
    temperature: 0.048
    temperature_predict: 0.019
  drqn:
    encode_radar: true
    n_envs: 64
    gamma: 0.93
    learning_rate: 0.003
    learning_rate_half_life: 100_000
    averaging: 0.1
    buffer_size: 200_000
    prioritized: true
    learning_starts: 2000
    train_every: 128
    target_every: 10_000
    epsilon_span: 10_000
    epsilon_end: 0.005
    epsilon_predict: 0.0
    temperature: 0.018
    temperature_cap: 0.4
  ppo:
    encode_radar: true
    n_envs: 256
    n_steps: 4
    batch_size: 1024
    n_epochs: 4
    gamma: 0.93
    gae_lambda: 0.7
    learning_rate: 0.012
    learning_rate_half_life: 100_000
    ent_coef: 0.0015
    layers: 1
    width: 32
  recurrent-ppo:
    encode_radar: true
    n_envs: 128
    n_steps: 8
    batch_size: 512
    n_epochs: 2
    gamma: 0.935
    gae_lambda: 0.45
    learning_rate: 0.0095
    learning_rate_half_life: 100_000
    ent_coef: 0.0005
    layers: 1
    width: 32
