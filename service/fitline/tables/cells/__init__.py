"""The one reader of cells: what a column means, whether it came as JSON, a file or a frame."""
