"""The trainer for the candy contest."""
