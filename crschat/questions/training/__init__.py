"""Examples for the generators, their fine-tuning, and their scores."""
