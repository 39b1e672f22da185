"""Search. It knows a step function and a state, not a model."""
