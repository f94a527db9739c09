"""What is particular to training scene models."""
