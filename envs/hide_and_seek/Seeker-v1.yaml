like: Seeker-v0
algo: pqn
steps: 5_000_000
model: seeker-v1.zip
role: null

settings:
  pqn:
    policy: MlpRnnPolicy
    encode_radar: true
    net_arch: [32, 32]
    n_envs: 256
    n_epochs: 1
    gamma: 0.97
    q_lambda: 0.7
    gap_widening: 0.0
    learning_rate: 0.002
    learning_rate_half_life: 500_000
    epsilon_start: 0.1
    epsilon_end: 0.01
    epsilon_span: 20_000
    epsilon_repeat: 1
    temperature: 0.002
    temperature_predict: null
  ppo: &ppo
    encode_radar: true
    n_envs: 256
    n_steps: 16
    batch_size: 2048
    gamma: 0.97
    gae_lambda: 0.9
    learning_rate: 0.004
    learning_rate_half_life: 500_000
    layers: 1
  recurrent-ppo:
    <<: *ppo
    n_envs: 128
    batch_size: 1024
    n_epochs: 2
    learning_rate: 0.005
    learning_rate_half_life: 300_000
    width: 32
