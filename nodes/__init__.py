"""One file for each node of the graph. No node imports another."""
