"""Trainers for contextual bandits: one-step environments with a `Box` observation."""
