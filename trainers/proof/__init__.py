"""A Flappy Bird that provably never dies: the exhaustive checker, and training on the deaths that it finds."""
