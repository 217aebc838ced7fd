"""The data of recipes that share theirs."""
