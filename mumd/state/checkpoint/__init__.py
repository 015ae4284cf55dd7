"""The commit, and the buffers that it keeps beside the profiles."""
