"""What `diagnose` measures, and how it words that."""
