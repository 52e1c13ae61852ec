"""What a task relies on in the site's session."""
