"""Read a table's labels and predictions as classes, or as several labels a row."""
