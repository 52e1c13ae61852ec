"""Accuracy, speed and memory. `make bench` runs them all."""
