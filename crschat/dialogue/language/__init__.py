"""Understanding typed replies: words -> tokens -> clauses -> a meaning."""
