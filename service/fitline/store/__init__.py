"""Models by ID or alias: a database, and the memory in front of it."""
