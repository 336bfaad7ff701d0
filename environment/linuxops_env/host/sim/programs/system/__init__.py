"""Small programs that describe the host and change its kernel settings."""
