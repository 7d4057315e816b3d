"""Least squares and its relatives, on a polynomial basis."""
