"""The tables and the plot of docs/results.md."""
