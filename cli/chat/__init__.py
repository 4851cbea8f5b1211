"""The chat: its loop, its line editor and its slash commands."""
