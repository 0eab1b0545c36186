like: TelcoChurn-v0
algo: contextual

# On a user's table only the final model counts, and its predictions must hold for every action on every row.
# So these explore far more. The preset `online` earns more during training.
settings:
  linucb: {link: logistic, ridge: 20.0, exploration: 0.7, min_exploration: 10.0, noisy_exploration: 50.0}
  linear-thompson: {link: logistic, ridge: 20.0, exploration: 0.2, min_exploration: 10.0, noisy_exploration: 50.0}
  # With this growth there are eight fits, the last at step 96,800 of 100,000. The two explorations are adaptive_greedy's.
  contextual:
    {oracle: auto, update_growth: 2.6, policy: inverse_gap, gamma: 0.03, min_exploration: 10.0, noisy_exploration: 50.0}
