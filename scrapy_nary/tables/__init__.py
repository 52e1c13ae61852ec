"""Files of rows: read as people save them, and written so that they stay data."""
