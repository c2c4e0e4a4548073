/* Checks the values in a request that drains, switches or acknowledges ports. */
#include "sm/control/ports.h"

#include "sm/base/memory.h"
#include "sm/intent/drains.h"

enum { MOST_PLACES = 4096 };

static bool read_place(json_t *object, struct port_place *place, struct problem *problem)
{
	const char *node;
	int port = 0;

	if (json_unpack(object, "{ss s?i !}", "node", &node, "port", &port) ||
	    !text_guid(node, &place->node_guid) || port < 0 || port > MAX_PORTS)
		return fail(problem,
			    "bad request: a place has a \"node\" GUID, and may have a \"port\"");
	place->port = port;
	return true;
}

bool port_request(struct sm *sm, const struct port_request *request, struct caller caller,
		  struct problem *problem)
{
	size_t listed = json_array_size(request->places);
	char who[WHO_SIZE];

	if (request->places && (!listed || listed > MOST_PLACES || request->place.node_guid))
		return fail(problem, "bad request: give a \"node\", or 1 to %d \"places\"",
			    MOST_PLACES);
	if (request->reason && strlen(request->reason) >= REASON_SIZE)
		return fail(problem, "a reason has at most %d bytes", REASON_SIZE - 1);
	struct port_place *places = allocate(listed + 1, sizeof(*places));
	bool accepted = true;

	places[0] = request->place;
	for (size_t i = 0; accepted && i < listed; i++)
		accepted = read_place(json_array_get(request->places, i), &places[i], problem);
	/* The user is only the caller's word, so what the kernel says stands beside it. */
	snprintf(who, sizeof(who), "%.32s%suid %" PRIu32 "%s", request->user ? request->user : "",
		 request->user ? " (" : "", caller.uid, request->user ? ")" : "");
	accepted = accepted &&
		   sm_command_ports(sm,
				    &(struct port_command){ request->verb, places,
							    request->place.node_guid ? 1 : listed,
							    who, request->reason },
				    problem);
	free(places);
	return accepted;
}
