"""Jobs, from their submission to their removal, and the steps that workers take from them."""
