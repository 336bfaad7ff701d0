"""nginx: its configuration, its processes and how it answers a request."""
