"""The data, the planted faults and the playback behind `benchmarks/evidence.py`."""
