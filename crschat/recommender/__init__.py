"""Policies: what to ask, when to recommend, and how answers change the ranking."""
