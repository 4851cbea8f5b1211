"""The `sql` and `chart` tools: DuckDB over the workspace's files.

A file is loaded once, as text, and kept (`store`). A query sees it through a view (`sources`) that gives
each column its type (`reading.columns`) and hides its secrets (`secrets`).
"""
