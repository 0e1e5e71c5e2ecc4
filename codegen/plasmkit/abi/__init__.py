"""What generated code imports. Each version keeps working in every later release."""
