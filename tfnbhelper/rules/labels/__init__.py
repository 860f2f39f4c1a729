"""Targets, losses and the model's head."""
