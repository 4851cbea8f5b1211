"""Checks an answer against the ledger, with no model call."""

from .check import AnswerCheck, check_answer

__all__ = ["AnswerCheck", "check_answer"]
