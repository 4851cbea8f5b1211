"""Asks the person at the terminal for approval, and remembers what they always allow."""
