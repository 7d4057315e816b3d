"""Ways to fit. Each is one file, and one line in `registry`."""
