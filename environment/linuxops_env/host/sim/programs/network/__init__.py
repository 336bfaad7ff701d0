"""Clients and tools for the simulated network."""
