"""The gate that every fix goes through, and the witnesses that need no run. The worker takes the others."""
