"""The choices among the candidates: the table, its columns and their names, and the paging."""
