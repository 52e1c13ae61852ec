"""The learnt model: its rules, its file format and extraction."""
