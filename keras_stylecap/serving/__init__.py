"""A whole captioner as one SavedModel for TF Serving, and the client that calls it."""
