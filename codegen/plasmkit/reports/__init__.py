"""What can be told about a catalog from its IR: changes, drift and reference pages."""
