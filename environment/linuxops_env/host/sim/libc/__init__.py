"""What programs share: options, patterns, dates and stream filters."""
