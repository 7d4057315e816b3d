"""What the cells of one column mean: numbers, times or categories."""
