"""Users' files in, CSV out.

`formats` splits a file into a grid of cells, `layout` finds the table in it, `cells` says what a
column means, and `table` puts them behind the interface that JSON shares.
"""
