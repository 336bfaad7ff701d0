"""Needs that many chains share. Each check mends what it finds wanting."""
