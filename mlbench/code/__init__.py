"""Knows which code an object stands on, and carries both to worker processes."""
