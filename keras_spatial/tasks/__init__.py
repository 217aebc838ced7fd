"""One file a task: how its data is read, its inputs prepared, and its outputs shown and scored."""
