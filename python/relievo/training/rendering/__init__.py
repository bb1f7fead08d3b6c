"""Renders random scenes with exact depth. It uses PyTorch, so that it keeps up with a GPU."""
