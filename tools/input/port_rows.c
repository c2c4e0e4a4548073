/* Collects ports that a capture lists one by one, and reads the lines of ibnetdiscover -p. */
#include "tools/input/port_rows.h"

#include "sm/base/memory.h"
#include "tools/input/scan.h"

/* libibmad has no name for LinkSpeedExt2Supported. */
enum { SPEED2_BYTE = 56, SPEED2_SUPPORTS_XDR = 0x10 };

bool port_rows_add(struct port_rows *rows, struct port_row row, struct problem *problem)
{
	if (rows->count == MAX_FABRIC_PORTS)
		return fail(problem, "more than the limit of %d ports", MAX_FABRIC_PORTS);
	*APPEND(rows->list, rows->count) = row;
	return true;
}

static int highest_port_first(const void *a, const void *b)
{
	const struct port_row *x = a, *y = b;

	if (x->guid != y->guid)
		return compare_u64(y->guid, x->guid);
	return x->number != y->number ? compare_u64(y->number, x->number)
				      : compare_u64(x->line, y->line);
}

void port_rows_sort(struct port_rows *rows)
{
	sort(rows->list, rows->count, sizeof(*rows->list), highest_port_first);
}

/* The ports of one adapter have one name, and GUIDs in a row. */
bool port_rows_share_node(const struct port_row *a, const struct port_row *b)
{
	if (a->type != b->type)
		return false;
	if (a->type == NODE_SWITCH)
		return a->guid == b->guid;
	return a->guid - a->number == b->guid - b->number &&
	       !strcmp(a->description, b->description);
}

static void support_rate(struct port *port, struct link_rate rate)
{
	static const uint8_t width_bits[] = { [1] = 1, [4] = 2, [8] = 4, [12] = 8, [2] = 16 };
	uint64_t capabilities = CAP_EXTENDED_SPEEDS | CAP_EXTENDED_SPEEDS2;
	unsigned int speed = 1U << (rate.speed == FDR10 ? QDR : rate.speed);

	set_field(end_port_of(port)->info, IB_PORT_CAPMASK_F, (uint32_t)capabilities | CAP_MASK2);
	set_field(end_port_of(port)->info, IB_PORT_CAPMASK2_F, capabilities >> 32);
	set_field(port->info, IB_PORT_LINK_WIDTH_SUPPORTED_F, width_bits[rate.lanes]);
	set_field(port->info, IB_PORT_LINK_WIDTH_ENABLED_F, width_bits[rate.lanes]);
	set_field(port->info, IB_PORT_LINK_SPEED_SUPPORTED_F, speed >> SDR & 0x7);
	set_field(port->info, IB_PORT_LINK_SPEED_ENABLED_F, speed >> SDR & 0x7);
	set_field(port->info, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, speed >> FDR & 0xf);
	set_field(port->info, IB_PORT_LINK_SPEED_EXT_ENABLED_F, speed >> FDR & 0xf);
	if (rate.speed == XDR)
		port->info[SPEED2_BYTE] = SPEED2_SUPPORTS_XDR;
	if (rate.speed == FDR10)
		port->vendor.marks |= MARK_FDR10_ENABLED;
}

void port_row_describe(const struct port_row *row, struct port *port)
{
	set_field(port->info, IB_PORT_STATE_F, row->state);
	if (row->state > PORT_DOWN && !row->far_guid)
		port->fault = FAULT_UNRESPONSIVE_NEIGHBOUR;
	if (row->could_be.lanes)
		support_rate(port, row->could_be);
}

static bool take_start(char **at, enum node_type *type, unsigned int *lid, unsigned int *number)
{
	*type = take_word(at, "SW")   ? NODE_SWITCH
		: take_word(at, "CA") ? NODE_ADAPTER
		: take_word(at, "RT") ? NODE_ROUTER
				      : 0;
	return *type && take_number(at, lid) && take_number(at, number);
}

bool is_port_list_line(char *line)
{
	struct port_row row;

	return take_start(&line, &row.type, &row.lid, &row.number);
}

/* SW 2 1 0x0002c90300000100 4x HDR - CA 4 1 0x0002c90300000011 ( 'leaf1' - 'n01 mlx5_0' ) */
bool port_list_read(struct port_rows *rows, char *at, unsigned int number, struct problem *problem)
{
	char *name = strchr(at, '\''), *name_end = name ? strrchr(name + 1, '\'') : NULL;
	struct port_row row = { .line = number };
	enum node_type far_type;

	take_start(&at, &row.type, &row.lid, &row.number);
	if (!name_end || !take_hex(&at, &row.guid) || !row.guid)
		return fail(problem, "this port has no GUID or name; is the line cut short?");
	take_rate(&at, &row.rate);
	at += strcspn(at, "-'");
	if (take_word(&at, "-")) {
		name_end = strstr(name + 1, "' - '");
		name_end = name_end ? name_end : strchr(name + 1, '\'');
		if (!take_start(&at, &far_type, &row.far_lid, &row.far_number) ||
		    !take_hex(&at, &row.far_guid) || !row.far_guid)
			return fail(problem, "this port's far end makes no sense");
	}
	*name_end = '\0';
	row.description = name + 1;
	return port_rows_add(rows, row, problem);
}
