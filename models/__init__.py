"""Endpoints, the local model, the reply protocols and their prompts."""
