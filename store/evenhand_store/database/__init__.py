"""The database: its connections and its tables."""
