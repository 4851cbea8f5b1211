"""Finds secrets and personal data, and puts placeholders in their place."""
