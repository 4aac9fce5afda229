"""One reader for each format that holds other files. None of them judges what it finds."""
