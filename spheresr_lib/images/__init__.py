"""Image files and their metadata. Nothing here needs torch."""
