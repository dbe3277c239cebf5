"""Runs programs as users other than the one who runs the tests, or in namespaces."""

import os
import subprocess

import pytest


def as_user(uid):
    """The words to put before a command. An ordinary user plays root, and their ids of /etc/subuid the others."""
    as_root = [] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--map-auto"]
    words = [*as_root, "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    if as_root and (trial := subprocess.run([*words, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"other users take root, or user namespaces and a range in /etc/subuid: {trial.stderr.strip()}")
    return words


def with_own_mounts():
    """The words to put before a command, or before further options of unshare."""
    words = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("the kernel forbids user namespaces, as it does in a chroot")
    return words


OWNER, STRANGER = 60123, 60124
