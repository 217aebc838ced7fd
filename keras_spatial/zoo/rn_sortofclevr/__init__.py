"""A Relation Network for Sort-of-CLEVR."""
