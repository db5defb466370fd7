"""Drives the real coordinator through seeded schedules of faults, and checks what it does."""
