"""The flow language. It decides what to fetch and which rows result; `crawling` does the fetching."""
