"""The planar networks that the two papers compare with. Each constructor's defaults are the published settings."""
