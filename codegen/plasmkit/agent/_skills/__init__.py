"""Skills: instructions that a model is given when they apply."""
