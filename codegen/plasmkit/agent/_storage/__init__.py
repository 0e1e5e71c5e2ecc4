"""Where sessions are saved, and in what form."""
