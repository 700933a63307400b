"""The Pants backend of tk. `tk init --pants` copies it into a repository.

It runs on Pants' own Python, which may be 3.9, so it never imports tk: it asks the `tk` on PATH.
"""
