"""A model: from a table to its fit, its predictions and its stored document."""
