"""CoordConv from a place to its pixel."""
