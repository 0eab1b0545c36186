algo: linucb
steps: 100_000
episodes: 20_000
clip_steps: 20
report: pentathlon.scripts.reporting.tables:TableReport
options: {split: train}

# Tuned for the most reward during training, which is how the churn ids are judged.
settings:
  linucb: &linucb {link: logistic, ridge: 8.0, exploration: 0.7, noisy_exploration: 50.0}
  linear-thompson: &thompson {link: logistic, ridge: 8.0, exploration: 0.2, noisy_exploration: 50.0}
  contextual: &contextual {oracle: logistic, noisy_exploration: 50.0}

presets:
  linucb: {online: *linucb}
  linear-thompson: {online: *thompson}
  contextual: {online: *contextual}
