"""What of a conversation is sent to the model at each step."""
