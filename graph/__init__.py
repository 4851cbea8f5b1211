"""Wiring: the main graph, its routes, the subgraphs and the server entry."""
