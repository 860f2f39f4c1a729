"""Imports, reloads and the installation."""
