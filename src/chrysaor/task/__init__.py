"""Runs one task: map, shuffle format, reduce and output."""
