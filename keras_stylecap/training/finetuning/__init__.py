"""Teaching a trained model more captions, words and styles."""
