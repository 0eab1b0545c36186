like: TelcoChurn-v0

# On a user's table only the final model counts, and its predictions must hold for every action on every row.
# So these explore far more. The preset `online` earns more during training.
settings:
  linucb: {link: logistic, ridge: 20.0, exploration: 0.7, min_exploration: 10.0, noisy_exploration: 50.0}
  linear-thompson: {link: logistic, ridge: 20.0, exploration: 0.2, min_exploration: 10.0, noisy_exploration: 50.0}
  contextual: {oracle: logistic, min_exploration: 10.0, noisy_exploration: 50.0}
