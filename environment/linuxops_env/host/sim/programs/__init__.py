"""The host's programs, by subject. Every module below here is loaded to register its commands."""
