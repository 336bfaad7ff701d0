"""openssl, for certificates and keys. The cryptography package is imported on first use."""
