"""The conversation: its state, its wording, and understanding typed text."""
