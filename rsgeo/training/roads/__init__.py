"""What is particular to training road models."""
