"""The candy bandit: an elf picks one of several vending machines."""
