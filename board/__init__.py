"""The run viewer."""
