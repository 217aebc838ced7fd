"""A CoordConv GAN of two shapes."""
