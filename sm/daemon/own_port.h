/* The daemon's own port: which one it is, the wait for it, and when to choose again. */
#pragma once

#include "sm/config/config.h"
#include "sm/daemon/job.h"
#include "sm/daemon/log.h"
#include "sm/daemon/port_choice.h"

struct own_port {
	struct local_port device;
	struct port_choice choice;
	const struct log *log;
	bool is_settled; /* it has had a link, or was never open to choice */
	bool may_store, storing_failed;
	struct job storing;
	struct problem problem;
};

enum port_opening {
	PORT_OPEN,
	PORT_ABSENT, /* the remembered one, which own_port_await() waits for */
	PORT_UNUSABLE,
};

/* Logs the reason unless the port is open. The configuration must outlast a wait. */
enum port_opening own_port_open(struct own_port *port, const struct config *config,
				const struct log *log);

/* Returns 0 once the port is there, or else the signal that came: SIGTERM, SIGINT or SIGHUP. */
int own_port_await(const struct own_port *port);

/* For an open port, while a loop runs. */
void own_port_start(struct own_port *port, struct ev_loop *loop);
void own_port_stop(struct own_port *port);

/* The port has a link, so it is the one to keep and to remember. */
void own_port_keep(struct own_port *port);

/* Whether the choice is still open, and a port that fits the configuration has a link now. */
bool own_port_has_alternative(const struct own_port *port, const struct config *config);
