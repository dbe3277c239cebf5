// SPDX-License-Identifier: Apache-2.0
// peer.h - finds the user at the other end of a TCP connection within this machine.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// `fd` is our end. False if no process here holds the other end, or if the kernel does not tell.
bool tp_peer_user(int fd, uid_t *user);
