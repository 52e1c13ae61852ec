"""Rows by their key, and what differs from the last run: ``--key`` and ``--changes``."""
