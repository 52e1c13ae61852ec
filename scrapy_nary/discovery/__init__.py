"""Records and their fields, from pages with no labels."""
