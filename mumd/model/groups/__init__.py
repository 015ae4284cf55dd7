"""Groups of like-minded users."""
