/*
 * The port that ibsmd chose for itself, remembered across restarts. While a driver loads, the
 * first port with a link may be another, which may lead to another fabric.
 */
#pragma once

#include <limits.h>

#include "mad/port.h"
#include "sm/base/text.h"

struct port_choice {
	char path[PATH_MAX];
	struct port_wish wish; /* the configured one, with the remembered GUID if there is one */
	enum {
		CHOICE_NONE, /* the configuration leaves only one port */
		CHOICE_OPEN, /* the port is yet to be chosen and stored */
		CHOICE_REMEMBERED,
	} state;
};

/* False if the file is there and cannot be read. The choice is then open. */
bool port_choice_recall(struct port_choice *choice, const char *state_dir,
			const struct port_wish *configured, struct problem *problem);

bool port_choice_store(const struct port_choice *choice, uint64_t guid, struct problem *problem);
