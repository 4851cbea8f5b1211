"""The tools that list, read, search and write the workspace's files."""
