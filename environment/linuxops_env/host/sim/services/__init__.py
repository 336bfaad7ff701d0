"""One package for each service: its daemon, configuration, tools and stock files."""
