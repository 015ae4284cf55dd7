"""The work of the one worker that trains the model."""
