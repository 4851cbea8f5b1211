"""The `sql` tool: DuckDB over the workspace's files."""
