"""The queue of calls, making one, and recording it."""
