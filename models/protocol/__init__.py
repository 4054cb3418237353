"""What travels between a device and its fleet."""
