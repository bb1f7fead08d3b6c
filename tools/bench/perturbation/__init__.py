"""The case generator of perturb.py."""
