"""What is decided about a row. Only this folder, and the loaders of models, know one task from another."""
