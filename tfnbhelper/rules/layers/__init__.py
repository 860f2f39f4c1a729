"""What layers and models are given."""
