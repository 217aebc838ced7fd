"""A trunk pretrained by jigsaw puzzles on Imagenette."""
