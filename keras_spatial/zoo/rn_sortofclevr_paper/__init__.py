"""The paper's own Relation Network, on Sort-of-CLEVR."""
