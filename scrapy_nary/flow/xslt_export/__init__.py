"""A flow's `<for-each>` and `<item>` rules as a standalone XSLT 1.0 stylesheet."""
