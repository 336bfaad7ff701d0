"""systemctl and the tools around it."""
