"""Learning a wrapper from pages and their values."""
