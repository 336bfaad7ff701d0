"""git 2.39, keeping its repositories in the simulated file system in git's own format."""
