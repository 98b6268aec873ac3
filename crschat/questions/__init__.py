"""From reviews to a bank of usage questions."""
