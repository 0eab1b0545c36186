algo: self-play
steps: 2_000_000
episodes: 500
metric: seeker/return
model: model.zip

settings:
  self-play: &drqn
    encode_radar: true
    n_envs: 128
    gamma: 0.97
    learning_rate_half_life: 1_000_000
    averaging: 0.1
    buffer_size: 200_000
    learning_starts: 2000
    train_every: 256
    target_every: 20_000
    epsilon_span: 100_000
    epsilon_predict: 0.0
    temperature: 0.003
    past_share: 0.25
    snapshot_every: 100_000
  pqn: &pqn
    policy: MlpRnnPolicy
    encode_radar: true
    net_arch: [48, 32]
    n_envs: 256
    n_steps: 32
    n_minibatches: 8
    n_epochs: 1
    gamma: 0.985
    q_lambda: 0.85
    gap_widening: 0.0
    learning_rate: 0.002
    learning_rate_half_life: 3_000_000
    averaging: 0.1
    epsilon_start: 0.1
    epsilon_end: 0.01
    epsilon_repeat: 1
    temperature: 0.002
    temperature_predict: 0.001

presets:
  self-play:
    drqn: *drqn
    pqn: {<<: *pqn, learner: pqn, past_share: 0.4, snapshot_every: 100_000}
