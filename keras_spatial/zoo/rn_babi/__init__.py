"""A Relation Network over sentences, trained on all of bAbI."""
