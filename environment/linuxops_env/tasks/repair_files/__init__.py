"""Users' repair tasks, each written in a YAML or TOML file."""
