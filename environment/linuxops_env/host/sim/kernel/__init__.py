"""The kernel: the cluster, its machines, and their files, descriptors and processes."""
