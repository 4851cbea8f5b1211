"""OpenAI-compatible endpoints and their quirks."""
