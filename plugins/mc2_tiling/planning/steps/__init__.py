"""The steps of the split. `planning/split.py` lists which of them each op takes."""
