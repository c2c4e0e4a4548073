/*
 * Two leaves, two spines, and the cables to the driver's adapters. Standard output is the log,
 * and standard input takes:
 *
 *	cut NODE PORT, mend NODE PORT
 *	reboot SWITCH		it comes back blank
 *	pair HOST		cables it straight to the next host
 *	lose NODE PERCENT	of the MADs that leave it
 *	check			logs the links that are not Active, and the traps not repressed
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/linux/fabric/fabric.h"

enum { LEAVES = 2, SPINES = 2, NODES = ADAPTERS + LEAVES + SPINES, TICK_MS = 10 };

static struct node nodes[NODES];
static int wire;

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_BOOTTIME, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

void note(const struct node *node, const char *format, ...)
{
	va_list arguments;

	printf("%.3f %s ", now(), node->name);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void to_driver(const struct node *node, struct message *message)
{
	message->head.adapter = node->adapter;
	if (write(wire, message, sizeof(message->head) + message->head.length) < 0)
		err(1, "write");
}

void tell_driver(struct port *port, unsigned events)
{
	struct message message = {
		.head = { .kind = PORT, .tag = events, .length = sizeof(port->tables) }
	};

	if (is_switch(port->node))
		return;
	if (events)
		note(port->node, "events %#x", events);
	memcpy(message.data, &port->tables, sizeof(port->tables));
	to_driver(port->node, &message);
}

static void take(struct message *message)
{
	struct node *node = &nodes[message->head.adapter];
	struct port *port = end_port(node);

	switch (message->head.kind) {
	case PACKET:
		send_from(node, message);
		break;
	case CALL:
		message->head.length = answer(port, message->data) ? MAD_BYTES : 0;
		to_driver(node, message);
		break;
	case POWER:
		node->has_power = message->head.tag;
		restart_link(port);
		if (!node->has_power)
			power_on(node);
		tell_driver(port, 0);
		break;
	case CAPABILITIES:
		SET(port, CAPMASK, message->head.tag);
		tell_driver(port, 0);
		raise_trap(node, 144, false);
		break;
	case DESCRIPTION:
		memcpy(node->description, message->data, sizeof(node->description));
		raise_trap(node, 144, true);
		break;
	}
}

static void check(struct node *node)
{
	if (node->trap_due)
		note(node, "unsettled: a trap is not repressed");
	for (struct port *port = node->ports; port <= node->ports + SWITCH_PORTS; port++)
		if (GET(port, STATE) == INIT || GET(port, STATE) == ARMED)
			note(node, "unsettled: port %d is not active", port->number);
}

static void reboot(struct node *node)
{
	power_on(node);
	for (int i = 1; i <= SWITCH_PORTS; i++)
		restart_link(&node->ports[i]);
}

static void obey(const char *line)
{
	char verb[16] = "", name[16] = "";
	unsigned number = 0;

	sscanf(line, "%15s %15s %u", verb, name, &number);
	for (struct node *node = nodes; node < nodes + NODES; node++) {
		if (!strcmp(verb, "check"))
			check(node);
		if (strcmp(name, node->name) != 0 || number > SWITCH_PORTS)
			continue;
		note(node, "%s %d", verb, number);
		if (!strcmp(verb, "reboot")) {
			reboot(node);
		} else if (!strcmp(verb, "pair")) {
			cable(end_port(node), end_port(node + 1));
		} else if (!strcmp(verb, "lose")) {
			node->percent_lost = number;
		} else {
			node->ports[number].is_cut = !strcmp(verb, "cut");
			restart_link(&node->ports[number]);
		}
	}
}

static void make_node(struct node *node, const char *kind, int number, int adapter)
{
	snprintf(node->name, sizeof(node->name), "%s%d", kind, number);
	strcpy(node->description, node->name);
	node->adapter = adapter;
	node->guid = adapter < 0 ? 0x0002c90200000000ULL + (node - nodes) : ADAPTER_GUID(adapter);
	node->has_power = is_switch(node);
	SWITCH_SET(node, ENHANCED_PORT0, !strcmp(kind, "spine"));
	for (int i = 0; i <= SWITCH_PORTS; i++)
		node->ports[i] = (struct port){ .node = node, .number = i };
	power_on(node);
	tell_driver(end_port(node), 0);
}

/* Hosts are 17 ports apart and spines on a leaf's last ports, to use several MFT positions. */
static void build(void)
{
	enum { PER_LEAF = ADAPTERS / LEAVES };
	struct node *leaves = nodes + ADAPTERS, *spines = leaves + LEAVES;

	for (int i = 0; i < LEAVES; i++)
		make_node(&leaves[i], "leaf", i, -1);
	for (int i = 0; i < SPINES; i++) {
		make_node(&spines[i], "spine", i, -1);
		for (int j = 0; j < LEAVES; j++)
			cable(&spines[i].ports[1 + j], &leaves[j].ports[SWITCH_PORTS - i]);
	}
	for (int i = 0; i < ADAPTERS; i++) {
		make_node(&nodes[i], "host", i, i);
		cable(&nodes[i].ports[1], &leaves[i / PER_LEAF].ports[1 + i % PER_LEAF * 17]);
	}
}

int main(void)
{
	struct message message;
	char line[80];

	setvbuf(stdin, NULL, _IONBF, 0);
	wire = open("/dev/vhca", O_RDWR);
	if (wire < 0)
		err(1, "/dev/vhca");
	build();
	for (double next_tick = 0;; fflush(stdout)) {
		struct pollfd sources[] = { { wire, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };

		poll(sources, 2, TICK_MS);
		for (int i = 0; i < 64 && read(wire, &message, sizeof(message)) > 0; i++)
			take(&message);
		if (sources[1].revents && fgets(line, sizeof(line), stdin))
			obey(line);
		if (now() < next_tick)
			continue;
		next_tick = now() + TICK_MS / 1e3;
		for (struct node *node = nodes; node < nodes + NODES; node++) {
			train_links(node, now());
			send_trap_if_due(node, now());
		}
	}
}
