"""The bandits: an elf picks one of several vending machines."""
