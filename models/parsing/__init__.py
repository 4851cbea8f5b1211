"""Reads a model's text reply as an action or an answer."""
