"""Larch & Lumen: an invented shop to crawl, served on loopback."""
