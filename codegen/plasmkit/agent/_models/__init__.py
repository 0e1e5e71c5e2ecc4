"""Finding the model that a name stands for, hosted or local."""
