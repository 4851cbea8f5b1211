"""Checks answers and actions against the ledger, with no model call."""

from .actions import ActionCheck, check_action
from .check import AnswerCheck, check_answer
from .reading.notes import read_notes

__all__ = ["ActionCheck", "AnswerCheck", "check_action", "check_answer", "read_notes"]
