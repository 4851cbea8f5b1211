"""The executor, the effect journal, the sandbox and the built-in tools."""
