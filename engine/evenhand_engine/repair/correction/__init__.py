"""The best additive correction to a model's logits.

Under constraints on rates, the most accurate classifier that is blind to the group adds to the model's own score a
weighted sum of the chances of each group, given the inputs (Menon and Williamson, 2018). `directions.py` learns the
terms of that sum, and `solver.py` chooses their weights.
"""
