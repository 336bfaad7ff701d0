"""Looking at processes and the system, sending signals, and running one program under another."""
