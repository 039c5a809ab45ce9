"""With this folder on PYTHONPATH, Python on Linux has the limits of Windows and of Apple silicon.

The Unix-only calls are gone, an open file can be neither replaced nor removed, text has no default
encoding, and the bundled CBC does not start.
"""

import asyncio
import errno
import os
import signal
import sys
import warnings
from contextlib import suppress

_UNIX_ONLY = {
    os: "getuid geteuid getgid getegid fork killpg setsid getpgid chown fchown mkfifo getloadavg "
    "sched_getaffinity fdatasync pread pwrite",
    signal: "SIGHUP SIGALRM SIGUSR1 SIGQUIT SIGPIPE alarm setitimer pthread_kill",
}


def _is_open(path):
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError, TypeError):
            if os.path.samefile(f"/proc/self/fd/{descriptor}", path):
                return os.path.isfile(path)
    return False


def _refuse(event, arguments):
    if event == "subprocess.Popen" and os.path.basename(arguments[0]) == "cbc":
        if "solverdir" in arguments[0]:
            raise OSError(errno.ENOEXEC, "Bad CPU type in executable")
    elif event in ("os.remove", "os.rename"):
        for path in arguments[:2] if event == "os.rename" else arguments[:1]:
            inside = arguments[-1]
            if _is_open(path if inside == -1 else f"/proc/self/fd/{inside}/{path}"):
                raise PermissionError(errno.EACCES, "It is being used by another process", path)


for module, names in _UNIX_ONLY.items():
    for name in names.split():
        delattr(module, name)
sys.modules.update(dict.fromkeys(("resource", "pwd", "grp")))
del asyncio.SelectorEventLoop.add_signal_handler  # what is left raises NotImplementedError
warnings.filterwarnings("error", category=EncodingWarning, module="veriroute")
sys.addaudithook(_refuse)
