"""Rendered scenes: bodies, things, rooms and sensor faults."""
