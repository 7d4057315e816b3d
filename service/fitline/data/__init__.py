"""JSON shapes and files become named, typed columns, and then a matrix of predictors."""
