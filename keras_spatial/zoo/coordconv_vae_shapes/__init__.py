"""A CoordConv VAE of two shapes."""
