"""Faster R-CNN (Ren et al., arXiv:1506.01497), from small parts with fixed shapes."""
