"""Labels, losses and the model's head."""
