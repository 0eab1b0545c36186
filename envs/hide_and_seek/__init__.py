"""Hide and seek: pursuit and evasion on a grid, by radar alone."""
