"""Pages, forms and requests as a browser treats them, and what keeps a crawl within bounds."""
