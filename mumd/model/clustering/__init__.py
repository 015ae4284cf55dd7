"""k-means, the Gaussian mixture, and the choice of how many clusters."""
