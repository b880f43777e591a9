"""The runs behind the papers' tables, and the profiles that size them."""
