"""From typed text to its meaning, and the English that the product writes."""
