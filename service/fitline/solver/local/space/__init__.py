"""Several predictors, or no intercept: every query passes over the sites near it."""
