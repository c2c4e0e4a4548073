/*
 * Brings the port's MADs to the loop. A umad descriptor cannot always be polled together with
 * others, so a thread watches it and rings; the loop does the reading.
 */
#pragma once

#include <ev.h>

#include "mad/port.h"

/* Called on the loop for each MAD, and with NULL if the device has failed for good. */
typedef void inbox_delivery(void *context, const struct packet *packet);

struct inbox *inbox_open(struct ev_loop *loop, const struct local_port *port,
			 inbox_delivery *deliver, void *context);

/*
 * Call before the loop sleeps, and let it sleep only if this is false. While MADs keep coming it
 * delivers them, and with `may_wait` it waits a millisecond for the next, which spares two thread
 * switches for each.
 */
bool inbox_collect(struct inbox *inbox, bool may_wait);

void inbox_close(struct inbox *inbox);
