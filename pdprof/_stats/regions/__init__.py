"""Split rows into regions within which a variable acts alike."""
