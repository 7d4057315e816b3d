"""One model for each group of rows, under one name. Each is just its lone fit."""
