/* Stands in for libibumad, and for open() and close() of the issm devices. */
#include "tests/port/umad.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_UMAD = 100, FIRST_ISSM = 200, POLLING = 2, LINK_UP = 5, RMPP_HEADER_END = 36 };

#define ISSM_PATH "issm"

struct fake_host host;

static int failure(int error, int result)
{
	errno = error;
	return result;
}

static int index_of(const char *ca, int number)
{
	for (int i = 0; host.ports[i].ca; i++)
		if (!strcmp(host.ports[i].ca, ca) && host.ports[i].number == number)
			return i;
	abort();
}

static struct fake_port *opened(int fd)
{
	if (!host.ports[fd - FIRST_UMAD].is_open)
		abort();
	return &host.ports[fd - FIRST_UMAD];
}

/* Backwards, as a directory has no order. */
struct umad_device_node *umad_get_ca_device_list(void)
{
	struct umad_device_node *head = NULL;

	for (const struct fake_port *port = host.ports; port->ca; port++) {
		if (head && !strcmp(head->ca_name, port->ca))
			continue;
		struct umad_device_node *node = malloc(sizeof(*node));

		*node = (struct umad_device_node){ .next = head, .ca_name = port->ca };
		head = node;
	}
	return head;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	memset(ca->ports, 0, sizeof(ca->ports));
	memcpy(ca->ca_name, ca_name, strnlen(ca_name, sizeof(ca->ca_name) - 1));
	for (const struct fake_port *port = host.ports; port->ca; port++) {
		if (strcmp(port->ca, ca_name) != 0)
			continue;
		if (port->unreadable)
			return -EIO;
		umad_port_t *shown = ca->ports[port->number] = malloc(sizeof(*shown));

		*shown = (umad_port_t){ .portnum = port->number,
					.port_guid = htobe64(port->guid),
					.phys_state = port->no_link ? POLLING : LINK_UP,
					.capmask = htobe32(port->sm_disabled ? 1 << 10 : 0) };
		snprintf(shown->link_layer, sizeof(shown->link_layer), "%s",
			 port->ethernet ? "Ethernet" : "InfiniBand");
		ca->node_type = port->on_switch ? IB_NODE_SWITCH : IB_NODE_CA;
		ca->numports = port->number;
	}
	return 0;
}

int umad_open_port(const char *ca_name, int portnum)
{
	int index = index_of(ca_name, portnum);

	/* Without the driver, errno is whatever the search of /sys left. */
	if (host.no_ib_umad)
		return failure(EACCES, -EOPNOTSUPP);
	if (host.ports[index].no_umad_device)
		return failure(ENOENT, -EINVAL);
	if (host.ports[index].open_error)
		return failure(host.ports[index].open_error, -EIO);
	host.ports[index].is_open = true;
	host.ports[index].agent_count = 0;
	return FIRST_UMAD + index;
}

int umad_close_port(int portid)
{
	opened(portid)->is_open = false;
	return 0;
}

/* So that the MAD follows the header of today's kernels, as after a real umad_open_port(). */
void *umad_get_mad(void *umad)
{
	return ((struct ib_user_mad *)umad)->data;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	enum { LONG_BITS = sizeof(long) * CHAR_BIT };
	struct fake_port *port = opened(portid);
	struct fake_agent agent = { mgmt_class, mgmt_version, rmpp_version, 0 };

	for (int method = 0; method < 64; method++)
		if ((unsigned long)method_mask[method / LONG_BITS] >> method % LONG_BITS & 1)
			agent.methods |= UINT64_C(1) << method;
	/* EINVAL is for methods that another program has. */
	if (port->register_error && (port->register_error != EINVAL || agent.methods))
		return failure(port->register_error, -EPERM);
	port->agents[port->agent_count] = agent;
	return port->agent_count++;
}

int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
	snprintf(path, max, ISSM_PATH "%d", index_of(ca_name, portnum));
	return 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for --wrap */
int __wrap_open(const char *path, int flags, ...);
int __wrap_close(int fd);
int __real_open(const char *path, int flags, ...);
int __real_close(int fd);

int __wrap_open(const char *path, int flags, ...)
{
	/* State files come through here too, as do the counts of a build that measures coverage. */
	if (strncmp(path, ISSM_PATH, strlen(ISSM_PATH)) != 0)
		return __real_open(path, flags, 0600);
	int index = path[strlen(ISSM_PATH)] - '0';
	struct fake_port *port = &host.ports[index];

	/* A blocking open would hang for as long as another manager runs. */
	if (!(flags & O_NONBLOCK))
		abort();
	if (port->issm_error)
		return failure(port->issm_error, -1);
	port->is_sm = true;
	port->agents_before_issm = port->agent_count;
	return FIRST_ISSM + index;
}

int __wrap_close(int fd)
{
	if (fd < FIRST_ISSM)
		return __real_close(fd);
	host.ports[fd - FIRST_ISSM].is_sm = false;
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	struct fake_port *port = opened(portid);
	const struct ib_user_mad *header = umad;

	if (length < RMPP_HEADER_END || agentid >= port->agent_count)
		return failure(EINVAL, -EIO);
	port->sent = (struct fake_message){ .address = header->addr,
					    .agent = agentid,
					    .length = length,
					    .timeout_ms = timeout_ms,
					    .retries = retries };
	memcpy(port->sent.mad, header->data, length);
	return 0;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	struct fake_port *port = opened(portid);
	struct fake_message next = port->queue[0];
	struct ib_user_mad *header = umad;
	int room = *length;

	if (port->read_error)
		return failure(port->read_error, -EIO);
	if (!port->queued)
		return timeout_ms ? failure(ETIMEDOUT, -ETIMEDOUT) : failure(EAGAIN, -EAGAIN);
	*header = (struct ib_user_mad){ .status = next.status, .addr = next.address };
	*length = next.length;
	memcpy(header->data, next.mad, next.length < room ? next.length : room);
	if (next.length > room)
		return failure(ENOSPC, -ENOSPC);
	memmove(port->queue, port->queue + 1, --port->queued * sizeof(next));
	return next.agent;
}
