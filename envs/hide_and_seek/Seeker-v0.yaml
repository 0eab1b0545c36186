algo: pqn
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
    gamma: 0.93
    learning_rate: 0.0021
    n_steps: 8
    batch_size: 512
    n_epochs: 4
    gae_lambda: 0.95
    ent_coef: 0.01
    layers: 1
  recurrent-ppo:
    encode_radar: true
    gamma: 0.95
    learning_rate: 0.0035
    n_steps: 16
    batch_size: 512
    n_epochs: 2
    gae_lambda: 0.8
    ent_coef: 0.0034
    layers: 2
