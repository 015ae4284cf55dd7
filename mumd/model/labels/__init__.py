"""What topics are called: counts of their terms, and the choice of a label from them."""
