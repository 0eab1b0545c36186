"""Load balancing: a grid of agents routes tasks, after Garant, da Silva, Lesser and Zhang (2015)."""
