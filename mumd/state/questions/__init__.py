"""The questions that take more than a look-up. `Profiles` asks them."""
