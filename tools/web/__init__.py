"""The tools that search and fetch the web."""
