/* The manager's state and events as JSON. */
#pragma once

#include <jansson.h>

#include "sm/core/sm.h"

json_t *status_json(const struct sm *sm);
json_t *event_json(const struct event *event);

/* A string, as many readers keep only 53 bits of a number. */
json_t *guid_json(uint64_t guid);

/* The serial of the oldest event that is still in the history. */
uint64_t first_event_serial(const struct sm *sm);
