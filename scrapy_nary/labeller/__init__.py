"""Labelling by clicking: a local server and its page."""
