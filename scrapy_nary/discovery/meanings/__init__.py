"""What the name of a wanted column means, and what a field seems to hold."""
