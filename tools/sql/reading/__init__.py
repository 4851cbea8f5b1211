"""From a file to a table: its rows, and the type of each column."""
