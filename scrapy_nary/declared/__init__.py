"""What a page about one item says of it: schema.org, Open Graph, and its heading and main price."""
