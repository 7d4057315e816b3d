"""JSON, files and frames become tables: named columns, typed on demand."""
