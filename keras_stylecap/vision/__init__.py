"""Reading and resizing photos, the frozen encoders, and finding regions."""
