"""The reply protocol for small models: what they are shown, and which replies they may give."""

from .protocol import MAX_REPLY_TOKENS, GuidedProtocol

__all__ = ["MAX_REPLY_TOKENS", "GuidedProtocol"]
