"""What attributes and value steps are written in: templates, queries, numbers and dates."""
