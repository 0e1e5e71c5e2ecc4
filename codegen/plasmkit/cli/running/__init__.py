"""The parts of `plasmkit run`: what it is given, and what it shows."""
