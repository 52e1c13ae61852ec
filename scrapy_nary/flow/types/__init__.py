"""Typed values: numbers, dates and URLs as pages write them."""
