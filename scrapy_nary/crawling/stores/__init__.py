"""What a crawl keeps: its tasks, its lost pages, and the keys that earlier runs finished."""
