"""Telling the page that was asked for from another that came with status 200."""
