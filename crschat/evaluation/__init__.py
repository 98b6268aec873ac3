"""Measuring policies against simulated users."""
