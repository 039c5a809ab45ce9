"""What a value means, whichever way it is spelled."""
