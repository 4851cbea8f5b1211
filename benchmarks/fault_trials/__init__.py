"""Ordinary faults, tried on five agents with their defaults. benchmarks/faults.py is the command."""
