algo: q-learning
steps: 300_000_000
open_ended_preset: proof
episodes: 25
metric: score
log_scale: [score]
clip_steps: 240
model: model.zip
prover: pentathlon.trainers.proof.prover:FlappyProver

presets:
  q-learning:
    proof:
      <<: &bird
        gamma: 0.95
        alpha_end: null
        epsilon: 0.0
        epsilon_end: null
        ties: first
        gate: [3, 0, 34] # The next gap counts only once the bird is at the current pipe.
        update: ending
        sweep_length: 256
      alpha: 1.0
      bin_widths: [1, 1, 1, 20]
      prove_after: 20_000_000

    # These four are the recipes of Anthony Li's FlapPyBird-Reinforcement-Learning.
    plain: &plain
      <<: *bird
      alpha: 0.7
      optimistic: true
      bin_widths: [10, 10, 1, 10]
      update: sweep
      sweep_length: 1_000_000
      blame_moves: 2
      blame_action: 1
    explore:
      <<: [&slowing {clock: episodes, alpha_end: 0.1, alpha_span: 20_000}, *plain]
      epsilon: 0.1
      epsilon_end: 0.0
      epsilon_span: 10_000
    replay-naive:
      <<: *plain
      rewind: 70
    replay:
      <<: [*slowing, *plain]
      rewind: 70
      resume_score: 100_000
      tries: 50
      replay_samples: 5

settings:
  q-learning:
    <<: *bird
    alpha: 1.0
    optimistic: true
    bin_widths: [4, 5, 1, 20]
    bin_high: [140, null, null, null]
    restart_every: 75_000
    rewind: 64
    resume_steps: 10_000
