"""Whether a step failed, found nothing, or brought something new."""
