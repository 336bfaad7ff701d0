"""The settings that a `Defaults` line may name, and their values in Debian's build of sudo."""

import re
from collections.abc import Iterable
from typing import Final

_FLAGS: Final = """
always_query_group_plugin always_set_home authenticate case_insensitive_group case_insensitive_user
closefrom_override compress_io env_editor env_reset exec_background fast_glob fqdn
ignore_audit_errors ignore_dot ignore_iolog_errors ignore_local_sudoers ignore_logfile_errors
ignore_unknown_defaults insults intercept intercept_allow_setid intercept_authenticate
intercept_verify iolog_flush log_allowed log_denied log_exit_status log_host log_input log_output
log_passwords log_server_keepalive log_server_verify log_stderr log_stdin log_stdout log_subcmds
log_ttyin log_ttyout log_year long_otp_prompt mail_all_cmnds mail_always mail_badpass mail_no_host
mail_no_perms mail_no_user match_group_by_gid netgroup_tuple noexec noninteractive_auth
pam_acct_mgmt pam_rhost pam_ruser pam_session pam_setcred passprompt_override path_info
preserve_groups pwfeedback requiretty root_sudo rootpw runas_allow_unknown_id runas_check_shell
runaspw selinux set_home set_logname set_utmp setenv shell_noargs stay_setuid sudoedit_checkdir
sudoedit_follow syslog_pid targetpw tty_tickets umask_override use_netgroups use_pty
user_command_timeouts utmp_runas visiblepw
"""
_TEXTS: Final = """
admin_flag apparmor_profile authfail_message badpass_message command_timeout editor env_file
exempt_group group_plugin intercept_type iolog_dir iolog_file iolog_group iolog_user lecture_file
lecture_status_dir log_format log_server_timeout log_servers mailerflags mailerpath mailfrom mailsub
mailto maxseq pam_askpass_service pam_login_service pam_service passprompt passprompt_regex
restricted_env_file rlimit_as rlimit_core rlimit_cpu rlimit_data rlimit_fsize rlimit_locks
rlimit_memlock rlimit_nofile rlimit_nproc rlimit_rss rlimit_stack role runas_default runchroot
runcwd secure_path sudoers_locale syslog syslog_badpri syslog_goodpri timestamp_type timestampdir
timestampowner type env_check env_delete env_keep
"""
# What each setting's value must look like. One that matches nothing at all is a flag.
_SHAPES: Final = {
    **dict.fromkeys(_FLAGS.split(), ""),
    **dict.fromkeys(_TEXTS.split(), "(?s).*"),
    **dict.fromkeys(("closefrom", "loglinelen", "passwd_tries", "syslog_maxlen"), r"[0-9]{1,9}"),
    **dict.fromkeys(("passwd_timeout", "timestamp_timeout"), r"-?[0-9]{1,9}(\.[0-9]*)?"),
    **dict.fromkeys(("umask", "iolog_mode"), "0?[0-7]{1,3}"),
    **dict.fromkeys(("listpw", "verifypw"), "all|always|any|never"),
    "lecture": "always|never|once",
    "fdexec": "always|never|digest_only",
    "logfile": "/.*",
}
_VALUE_OPTIONAL: Final = ("lecture", "listpw", "verifypw", "fdexec", "syslog")
_ON: Final = "on"
_BUILT_IN: Final = {
    **dict.fromkeys(
        ("authenticate", "env_reset", "fqdn", "log_allowed", "log_denied", "root_sudo"), _ON
    ),
    "set_logname": _ON,
    "syslog": "authpriv",
    "badpass_message": "Sorry, try again.",
    "listpw": "any",
    "verifypw": "all",
    "passprompt": "[sudo] password for %p: ",
    "passwd_tries": "3",
    "runas_default": "root",
    "timestamp_timeout": "15",
    "umask": "022",
    "env_check": "TZ TERM LINGUAS LC_* LANGUAGE LANG COLORTERM",
    "env_keep": "XDG_CURRENT_DESKTOP XAUTHORIZATION XAUTHORITY PS2 PS1 PATH LS_COLORS KRB5CCNAME "
    "HOSTNAME DPKG_COLORS DISPLAY COLORS",
    "env_delete": "RUBYOPT RUBYLIB PYTHONUSERBASE PYTHONINSPECT PYTHONPATH PYTHONHOME PERL5OPT "
    "PERL5LIB PERLLIB JAVA_TOOL_OPTIONS SHELLOPTS BASHOPTS GLOBIGNORE PS4 BASH_ENV ENV TERMCAP "
    "TERMINFO LD_* NLSPATH HOSTALIASES RES_OPTIONS LOCALDOMAIN CDPATH IFS",
}


def setting_fault(name: str, operator: str, value: str) -> str | None:
    shape = _SHAPES.get(name)
    if shape is None:
        return f'unknown defaults entry "{name}"'
    if not operator.endswith("="):
        needs_value = shape and not operator and name not in _VALUE_OPTIONAL
        return f'no value specified for "{name}"' if needs_value else None
    if not shape:
        return f'option "{name}" does not take a value'
    return None if re.fullmatch(shape, value) else f'value "{value}" is invalid for option "{name}"'


def settings_after(changes: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    """Apply (name, operator, value) in order. A setting that is off is absent."""
    settings = dict(_BUILT_IN)
    for name, operator, value in changes:
        old = settings.pop(name, "")
        if operator == "+=":
            settings[name] = f"{old} {value}"
        elif operator == "-=":
            dropped = frozenset(value.split())
            settings[name] = " ".join(word for word in old.split() if word not in dropped)
        elif operator != "!":
            settings[name] = value if operator else _BUILT_IN.get(name, _ON)
    return settings
