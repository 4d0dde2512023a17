"""The ways in which a network is trained or changed."""
