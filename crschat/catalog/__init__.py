"""Items, attributes and interactions: reading and cleaning them."""
