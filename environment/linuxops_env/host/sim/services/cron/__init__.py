"""cron, and the crontabs that it runs."""
