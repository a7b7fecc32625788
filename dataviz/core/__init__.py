"""The nouns. No I/O, no drawing."""
