"""The command's limits on steps."""

UNLIMITED = 10**15
"""The budget of a run that ends by time, by episodes or by itself."""
MAX_STEPS = 1_000_000
"""Where `eval` and `tune` cut an episode off, as a good policy's episode may never end."""
