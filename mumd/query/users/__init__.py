"""Questions that look at many users."""
