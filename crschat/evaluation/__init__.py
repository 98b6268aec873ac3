"""Measuring policies against simulated users, and on what real people wanted."""
