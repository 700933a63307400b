"""The findings as text, JSON, DOT and HTML."""
