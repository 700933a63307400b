"""An operator repository as it lies on disk: its conventions, its ops and what their files include."""
