"""What the loop runs on: flows, workers, the journal, locks, storage and logging."""
