"""How a list goes on: its Next link, a rule for that link, and signs of pages that no link leads to."""
