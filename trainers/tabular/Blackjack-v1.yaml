# Gymnasium's Blackjack. A hand's outcome is mostly luck, so each value must average many more samples than by default.
settings:
  q-learning: {alpha: 0.02, alpha_end: 0.0}
