"""CoordConv from a place to a square."""
