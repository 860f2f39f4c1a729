"""What may leave the machine. All of it goes through the one `Filter`."""
