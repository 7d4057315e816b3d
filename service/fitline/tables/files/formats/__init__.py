"""Each kind of file becomes the same grid of cells."""
