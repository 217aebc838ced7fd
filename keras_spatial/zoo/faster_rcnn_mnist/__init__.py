"""Faster R-CNN with CoordConv on scattered MNIST."""
