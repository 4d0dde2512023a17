"""Whether the model that ran is the caller's. A saved model does not hold all that the caller's code does around it."""
