"""The ways of asking a model for its next move: native calls, text, and a grammar."""
