"""Users, groups, passwords and changing user."""
