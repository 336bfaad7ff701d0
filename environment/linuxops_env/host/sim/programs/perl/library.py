"""Every builtin and module that there is, and the builtins of Perl that are left out."""

from typing import Final

from linuxops_env.host.sim.programs.perl import dumper, files, json_pp, lists, scalars, system  # noqa: F401
from linuxops_env.host.sim.programs.perl.table import BLOCK_FUNCTIONS as BLOCK_FUNCTIONS
from linuxops_env.host.sim.programs.perl.table import FUNCTIONS as FUNCTIONS
from linuxops_env.host.sim.programs.perl.table import Function

# The compiler has its own code for this one, and the parser needs only its shape.
FUNCTIONS["split"] = Function(lambda perl: None, "@")

# What each module gives when it is asked for nothing by name.
EXPORTS: Final = {
    "Cwd": "cwd getcwd",
    "Data::Dumper": "Dumper",
    "Digest::MD5": "",
    "Digest::SHA": "",
    "File::Basename": "basename dirname",
    "IO::Handle": "",
    "JSON::PP": "encode_json decode_json",
    "List::Util": "",
    "MIME::Base64": "encode_base64 decode_base64",
    "POSIX": "strftime mktime floor ceil fmod pow log10 INT_MAX EXIT_SUCCESS EXIT_FAILURE",
    "Scalar::Util": "",
    "Time::HiRes": "",
    "Time::Local": "timelocal timegm",
}
_LEFT_OUT: Final = """
accept alarm bind bless caller chroot connect dbmclose dbmopen dump else elsif endgrent
endpwent fcntl flock fork format formline getc getgrent gethostbyaddr gethostbyname getlogin
getpeername getpgrp getpriority getprotobyname getpwent getservbyname getservbyport getsockname
getsockopt given goto ioctl kill listen lock package pipe prototype recv redo require reset
rewinddir seekdir send setgrent setpgrp setpriority setpwent setsockopt shutdown socket socketpair
study syscall sysopen sysread sysseek telldir tie tied times try untie vec wait waitpid
write __FILE__ __PACKAGE__ __SUB__
"""
LEFT_OUT: Final = frozenset(_LEFT_OUT.split())
