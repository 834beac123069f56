"""Templates of what selffix asks a model."""
