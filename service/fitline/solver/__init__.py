"""Numerical methods: float64 arrays in, frozen results out."""
