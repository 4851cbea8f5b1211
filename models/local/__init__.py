"""A small model run in this process."""
