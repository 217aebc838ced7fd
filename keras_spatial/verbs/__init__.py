"""What users do with a model. The shell parses its arguments, calls these, and prints."""
