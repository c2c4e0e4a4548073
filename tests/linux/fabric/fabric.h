/* The modelled fabric between the driver's adapters: switches, cables and every node's firmware. */
#pragma once

#include <infiniband/mad.h>
#include <infiniband/umad_sm.h>
#include <stdbool.h>

#include "tests/linux/driver/wire.h"

enum { SWITCH_PORTS = 64, POSITIONS = SWITCH_PORTS / 16 + 1, LIDS = 4096, MLIDS = 1024 };
enum { DOWN = 1, INIT, ARMED, ACTIVE };
enum { POLLING = 2, DISABLED = 3, LINK_UP = 5 };
enum { PERMISSIVE = 0xffff, NO_ROUTE = 255 };
enum { UNSUPPORTED = UMAD_STATUS_ATTR_NOT_SUPPORTED, INVALID = UMAD_STATUS_INVALID_ATTR_VALUE };

struct port {
	struct node *node;
	int number;
	struct port *peer;
	bool is_cut;
	double trained_at; /* when the link comes up, or 0 */
	struct port_tables tables;
	uint8_t lanes[SWITCH_PORTS + 1][8]; /* SL2VL, by input port */
	uint8_t arbitration[4][64];
};

struct node {
	char name[16], description[64];
	uint64_t guid;
	int adapter; /* -1 for a switch */
	bool has_power;
	int percent_lost;
	struct port ports[SWITCH_PORTS + 1];
	uint8_t switch_info[64], lft[LIDS];
	__be16 mft[POSITIONS][MLIDS];
	struct umad_smp trap;
	double trap_due; /* when to send it, or 0 once it is repressed */
};

#define GET(port, field) mad_get_field((port)->tables.info, 0, IB_PORT_##field##_F)
#define SET(port, field, value) mad_set_field((port)->tables.info, 0, IB_PORT_##field##_F, value)
#define SWITCH_GET(node, field) mad_get_field((node)->switch_info, 0, IB_SW_##field##_F)
#define SWITCH_SET(node, field, value) \
	mad_set_field((node)->switch_info, 0, IB_SW_##field##_F, value)

static inline bool is_switch(const struct node *node)
{
	return node->adapter < 0;
}

/* The port that has the node's LID. */
static inline struct port *end_port(struct node *node)
{
	return &node->ports[!is_switch(node)];
}

static inline int port_count(const struct node *node)
{
	return is_switch(node) ? SWITCH_PORTS : 1;
}

/* main.c */
double now(void);
__attribute__((format(printf, 2, 3))) void note(const struct node *node, const char *format, ...);
void to_driver(const struct node *node, struct message *message);
void tell_driver(struct port *port, unsigned events);

/* links.c */
void cable(struct port *a, struct port *b);
void restart_link(struct port *port);
void train_links(struct node *node, double time);

/* forwarding.c */
void send_from(struct node *node, struct message *packet);

/* power.c */
void power_on(struct node *node);

/* traps.c */
void raise_trap(struct node *node, int number, bool new_description);
void send_trap_if_due(struct node *node, double time);

/* agents.c */
bool answer(struct port *entry, uint8_t *mad);

/* port_info.c */
int set_port_info(struct port *port, uint8_t *wanted);
