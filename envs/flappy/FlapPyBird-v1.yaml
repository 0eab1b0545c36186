like: FlapPyBird-v0
steps: 200_000_000
open_ended_preset: null
model: model-v1.zip # The states in which v0's proved table flaps, under scaled bins.
prover: null
presets: {}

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
