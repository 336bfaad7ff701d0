"""dpkg and apt, as on a host that can reach no archive."""
