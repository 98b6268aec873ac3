"""Live user studies: design, storage, serving and analysis."""
