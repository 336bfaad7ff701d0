"""rsyslog, which writes the files in /var/log."""
