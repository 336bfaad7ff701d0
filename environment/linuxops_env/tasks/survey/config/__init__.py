"""What a disk's settings mean, whichever files hold them and however they are spelled."""
