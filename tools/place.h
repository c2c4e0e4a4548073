/* Finds the node or port that the operator means. A name that fits none is a wrong call. */
#pragma once

#include "tools/query.h"

/* A node, or one of its ports if that was named too. */
struct place {
	struct node *node;
	struct port *port;
	uint16_t lid; /* if it was named by one */
	bool by_port_number; /* as in NODE[PORT] */
};

/* By LID, GUID or name, perhaps with [PORT] or :PORT. A server's name finds its one adapter. */
bool find_place(struct query *query, const char *text, struct place *place);

/* The same for the command's argument. If it has none, `place` is left empty. */
bool find_argument(struct query *query, struct place *place);

/* The port with the LID; of a server's adapters, the first. Always sets `lid`. */
bool find_end_port(struct query *query, const char *text, struct place *place);

/* A port with a cable, or port 0 for a whole switch. */
struct port *find_link_or_switch(struct query *query, const char *text);
