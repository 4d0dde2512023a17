"""Choose the model to return by testing a path of models in a fixed order.

A method lays out the path with no help from the rows that certify it. Those rows then judge its models, fairest first,
until one does not pass. A wrong pass needs the first truly unfair model to pass, so its chance is that of a single
audit, however many models are judged (Angelopoulos et al., Learn then Test, 2021).
"""
