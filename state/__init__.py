"""The graph state and the records, limits and settings around it."""
