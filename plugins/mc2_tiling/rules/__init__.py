"""What makes a call valid."""
