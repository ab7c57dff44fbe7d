"""Files on disk: which to check, how they import each other, and their text."""
