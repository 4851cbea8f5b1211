"""What each node of the graph does."""
