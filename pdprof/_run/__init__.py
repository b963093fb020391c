"""The Study that a call starts from, and the one loop that runs its tasks over the rows."""
