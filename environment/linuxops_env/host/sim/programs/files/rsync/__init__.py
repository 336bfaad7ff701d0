"""rsync's work on files. The command itself is in `services.ssh.rsync`."""
