"""The files that documents came from: reading their words, and rendering their pages."""
