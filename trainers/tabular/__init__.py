"""Tabular Q-learning, with replay of hard moments and, for Flappy Bird, a proof."""
