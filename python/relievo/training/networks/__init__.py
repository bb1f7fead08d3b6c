"""The networks. In evaluation mode, `forward` has the interface that docs/models.md specifies."""
