"""A document as users get it: its accepted values in the shape that the systems gave."""
