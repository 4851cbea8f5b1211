"""Aegra loads a graph from a file only, and langgraph.json names it by module."""

from react_loop.graph.server import agent

__all__ = ["agent"]
