"""What an encoder reads in the text around a candidate."""
