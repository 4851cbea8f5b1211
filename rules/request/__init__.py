"""What the words of a request say about how to run it."""
