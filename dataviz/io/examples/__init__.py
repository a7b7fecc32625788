"""Examples: a file for each format. Each reads a list of files, and returns their splits by name."""
