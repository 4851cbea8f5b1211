"""Asking the model: the request, its history and its tools."""
