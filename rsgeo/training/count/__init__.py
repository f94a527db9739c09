"""What is particular to training counting models."""
