/* Serves HTTP with libmicrohttpd, a thread for each connection. */
#pragma once

#include <semaphore.h>

#include "tools/http/deadlines.h"
#include "tools/http/exchange.h"

struct server {
	const struct service *service;
	struct MHD_Daemon *daemon;
	struct deadlines deadlines; /* the caller enforces them, once a second */
	sem_t turns; /* at the manager, or at a password's hash */
};

/* Takes over the listening socket. */
bool server_start(struct server *server, const struct service *service, int listener);
void server_stop(struct server *server);
