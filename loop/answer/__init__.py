"""The answer: its draft, its verdict and its report."""
