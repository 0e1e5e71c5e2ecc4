"""What a document says, with its dialect and its faults taken out."""
