"""The pytest files of a workspace that declares no test. They run in the checkout, as they do without tk."""
