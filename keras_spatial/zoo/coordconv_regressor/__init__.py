"""CoordConv from a pixel to its place."""
