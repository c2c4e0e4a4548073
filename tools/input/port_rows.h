/* Captures that have a line for each port and no node GUIDs: ibnetdiscover -p, and iblinkinfo. */
#pragma once

#include "sm/base/text.h"
#include "sm/fabric/fabric.h"

struct port_row {
	unsigned int line, lid, number, far_number;
	enum node_type type;
	uint64_t guid, far_guid; /* of the end ports; the second is 0 if there is no cable */
	struct link_rate rate;
	const char *description; /* inside the file's text */

	/* Only iblinkinfo tells these. */
	unsigned int far_lid;
	const char *far_description; /* NULL if there is no cable */
	enum port_state state;
	struct link_rate could_be; /* all 0 unless both ends support more than `rate` */
};

struct port_rows {
	struct port_row *list;
	size_t count;
};

bool port_rows_add(struct port_rows *rows, struct port_row row, struct problem *problem);

/* The ports of a node come together, with its highest first. */
void port_rows_sort(struct port_rows *rows);
bool port_rows_share_node(const struct port_row *a, const struct port_row *b);

/* Gives the port what only iblinkinfo tells, in the fields of PortInfo that it came from. */
void port_row_describe(const struct port_row *row, struct port *port);

/* ibnetdiscover -p. */
bool is_port_list_line(char *line);
bool port_list_read(struct port_rows *rows, char *line, unsigned int number,
		    struct problem *problem);

/* iblinkinfo, with or without -l. */
struct link_info {
	struct port_rows rows;
	struct port_row heading; /* of the node in hand; its type is 0 before the first */
};

bool is_link_info_line(char *line);
bool link_info_read(struct link_info *info, char *line, unsigned int number,
		    struct problem *problem);

/* After the last line: gives each row its type and its far GUID. `line` gets the one to blame. */
bool link_info_finish(struct link_info *info, unsigned int *line, struct problem *problem);
