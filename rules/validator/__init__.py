"""Audits a trajectory from any agent, with the rules that the live loop obeys."""

from .checks import Check, audit, validate
from .trajectory import to_trajectory

__all__ = ["Check", "audit", "to_trajectory", "validate"]
