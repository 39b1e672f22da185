"""Tokens, vocabulary, lexicon and caption augmentation."""
