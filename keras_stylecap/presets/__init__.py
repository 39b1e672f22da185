"""Loading and saving trained models, and building a pipeline from their parts."""
