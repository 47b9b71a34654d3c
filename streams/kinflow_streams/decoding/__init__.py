"""Raw records to checked event columns."""
