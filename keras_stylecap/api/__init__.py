"""The Python API: arguments checked, results wrapped."""
