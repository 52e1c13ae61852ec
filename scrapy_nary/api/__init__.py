"""Tables in JSON replies: at an address that is given, or behind a rendered page."""
