"""What each element does as it runs, a file for each."""
