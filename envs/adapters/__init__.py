"""Gives any `Problem` or `Game` its interfaces: single, batch, PettingZoo and pictures."""
