"""Reads observations into facts, and answers into sentences and values."""
