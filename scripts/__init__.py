"""The `pentathlon` command, with its benchmark studies and plots."""
