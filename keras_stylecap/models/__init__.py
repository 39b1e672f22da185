"""The models. They compute with `keras.ops` alone."""
