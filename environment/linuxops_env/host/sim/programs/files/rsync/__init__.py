"""rsync, between paths of one host."""
