"""The screen for curating a question bank."""
