"""What a wrapper remembers of its training pages, so that a change can be noticed and repaired."""
