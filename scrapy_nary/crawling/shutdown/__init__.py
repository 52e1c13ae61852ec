"""Stopping a crawl within seconds of Ctrl-C, SIGTERM or ``CLOSESPIDER_*``, whatever it is waiting for."""
