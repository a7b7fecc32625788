"""Labels: a file for each family of formats."""
