"""Trainers for bandits without context."""
