"""Threads as the command line and the board keep them."""
