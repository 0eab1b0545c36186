"""What all trainers share: the base class, playing an environment, checkpoints, callbacks and evaluation."""
