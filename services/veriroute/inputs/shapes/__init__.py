"""What the fields of a row mean. Shapes are data: see presets.toml."""
