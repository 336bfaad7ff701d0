"""OpenSSH: the server, the client and their keys. Logins are decided; nothing is encrypted."""
