"""Runs programs as users other than the one who runs the tests, which takes root or sudo."""

import os


def as_user(uid):
    """The words to put before a command."""
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    return [*sudo, "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


OWNER, STRANGER = 60123, 60124
