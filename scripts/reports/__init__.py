"""The measured tables and the plot of the manual."""
