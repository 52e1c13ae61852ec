"""Spiders written in Python. Those written as flows are in ../flows."""
