"""Jigsaw pretraining: tiles, trunks, the model, and what its features show."""
