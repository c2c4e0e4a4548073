/* Reads the port in threads of its own, so that its queue never overflows, and wakes the loop. */
#pragma once

#include <ev.h>

#include "mad/port.h"

/* Called on the loop for each MAD, and with NULL if the device has failed for good. */
typedef void inbox_delivery(void *context, const struct packet *packet);

struct inbox *inbox_open(struct ev_loop *loop, const struct local_port *port,
			 inbox_delivery *deliver, void *context);
void inbox_close(struct inbox *inbox);
