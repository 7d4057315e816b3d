"""From a table's columns to the predictors and terms of a model."""
