"""What a shell command does, and whether it may."""
