"""Defines, trains and exports the networks. Requires PyTorch; see docs/training.md."""
