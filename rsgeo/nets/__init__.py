"""The networks. Needs PyTorch."""
