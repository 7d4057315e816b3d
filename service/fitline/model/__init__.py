"""Fitted models: fit, predict, summarise, and to and from a document."""
