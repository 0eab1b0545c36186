"""Recurrent deep Q-learning, alone and in self-play. It needs the `deep` extra."""
