"""Small programs that use the generated clients."""
