/* The control socket that ibsmquery talks to. */
#pragma once

#include <ev.h>

#include "sm/control/request.h"

/*
 * Replaces a socket file that nobody listens on, and refuses one that is in use. The daemon
 * calls sm_run before the loop sleeps, so a request needs only to call the command.
 */
struct control_socket *control_socket_open(struct ev_loop *loop, const char *path, struct sm *sm,
					   struct problem *problem);

/* There are new events or outcomes, for the clients that wait. Safe in the manager's callbacks. */
void control_socket_wake(struct control_socket *control);

void control_socket_close(struct control_socket *control);
