"""Tabular Q-learning, which can retry the steps before a termination, and hand its table to a prover."""
