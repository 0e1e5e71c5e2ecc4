"""Compares a catalog with what its live API answers, and mends the differences."""
