like: FlapPyBird-v0
steps: 200_000_000
open_ended_preset: null
model: model-v1.zip # The states in which v0's proved table flaps, under scaled bins.
prover: null

settings:
  q-learning:
    gamma: 0.95
    alpha: 1.0
    alpha_end: null
    epsilon: 0.0
    epsilon_end: null
    ties: first
    optimistic: true
    update: ending
    sweep_length: 256
    # The bins of v0, over the scales 256, 128, 8 and 128. Each number is exact, and so is each bin's edge.
    bin_widths: [0.015625, 0.0390625, 0.125, 0.15625]
    bin_high: [0.546875, null, null, null]
    gate: [3, 0, 0.1328125]
    rewind: 64
    resume_steps: 10_000
  pqn: &pqn
    net_arch: [48, 48, 48]
    normalize_inputs: false
    n_envs: 256
    n_steps: 32
    n_minibatches: 8
    n_epochs: 1
    gamma: 0.975
    q_lambda: 0.88
    gap_widening: 0.0
    initial_value: 0.5
    learning_rate: 0.004
    learning_rate_half_life: 2_000_000
    averaging: 0.1
    epsilon_start: 0.3
    epsilon_end: 0.002
    epsilon_span: 20_000
    temperature: 0.0005
    temperature_predict: 0.0
  ppo:
    n_envs: 256
    n_steps: 32
    n_epochs: 2
    gamma: 0.97
    gae_lambda: 0.9
    learning_rate: 0.005
    learning_rate_half_life: 1_000_000
    layers: 3
    width: 32

presets:
  pqn:
    pixels:
      <<: *pqn
      net_arch: [64, 48]
      n_envs: 64
      n_steps: 16
      gap_widening: 0.5
      learning_rate: 0.001
      learning_rate_half_life: 1_000_000
      epsilon_end: 0.005
