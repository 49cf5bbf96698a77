"""Rendered scenes: bodies, objects, rooms and sensor faults."""
