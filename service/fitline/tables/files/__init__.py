"""Users' files in, CSV and Arrow out.

`formats` splits a file into a grid of cells, `layout` finds the table in it, and `table` puts it
behind the interface that JSON shares.
"""
