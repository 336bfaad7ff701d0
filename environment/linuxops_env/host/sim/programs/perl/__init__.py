"""Perl 5.36, for one-liners and short scripts. The rest is refused before anything runs."""
