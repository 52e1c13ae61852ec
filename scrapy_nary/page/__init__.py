"""A page as a tree, its text, and its tables as grids."""
