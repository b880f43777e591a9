"""What the notebooks draw with. It needs the `notebooks` extra, and nothing else in the library imports it."""
