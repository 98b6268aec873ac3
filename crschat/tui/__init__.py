"""The Textual screens. They hold no logic."""
