"""The `keras-spatial` command."""
