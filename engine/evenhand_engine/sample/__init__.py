"""Who counts, and how much: each row's groups, weight, cluster and set."""
