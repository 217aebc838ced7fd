"""A Relation Network that reads Sort-of-CLEVR's questions in English."""
