"""The pipeline from pixels or features to captions. It is given its parts, and knows no preset."""
