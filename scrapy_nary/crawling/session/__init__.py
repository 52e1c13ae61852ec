"""A site's session: logging in, and keeping what earlier requests left in it."""
