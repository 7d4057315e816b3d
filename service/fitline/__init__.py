"""Regression as an HTTP service."""
