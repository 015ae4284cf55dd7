"""Which posts the model learns from: each text once, and no author out of proportion."""
