"""The built-in tools, one family to a file."""
