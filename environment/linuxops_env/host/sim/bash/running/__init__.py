"""Running commands. Importing these modules tells the shell how to start each kind."""
