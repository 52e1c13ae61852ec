"""Candidates, from pages with no labels: template and content, sets of records, and their fields."""
