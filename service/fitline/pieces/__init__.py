"""Fits to more data than memory holds: passes over pieces of files, on threads or on Dask."""
