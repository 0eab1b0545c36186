"""The candy contest: players share vending machines that wear out."""
