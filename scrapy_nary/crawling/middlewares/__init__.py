"""The middlewares, one in each file. `crawling.settings` gives the downloader's their order."""
