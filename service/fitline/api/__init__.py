"""The HTTP face of fitline."""
