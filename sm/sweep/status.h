/* The manager's state and events as JSON. */
#pragma once

#include <jansson.h>

#include "sm/sweep/sm.h"

json_t *status_json(const struct sm *sm);
json_t *event_json(const struct event *event);
