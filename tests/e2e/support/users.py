"""Runs programs as users other than the one who runs the tests, which takes root or sudo, or in namespaces."""

import os
import subprocess

import pytest


def as_user(uid):
    """The words to put before a command."""
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    return [*sudo, "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def with_own_mounts():
    """The words to put before a command, or before further options of unshare."""
    words = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("the kernel forbids user namespaces, as it does in a chroot")
    return words


OWNER, STRANGER = 60123, 60124
