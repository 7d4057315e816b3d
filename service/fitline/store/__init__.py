"""Models in memory, keyed by ID, and the SQL copy behind them."""
