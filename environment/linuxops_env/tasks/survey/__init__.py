"""What is true of a host after a repair, against what was true of it healthy and broken."""
