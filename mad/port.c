/* The umad device: which port to use, and MADs in and out of it. */
#include "mad/port.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad_sa.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mad/vendor.h"

#include "mad/smp.h"

enum { PHYSICAL_LINK_UP = 5, MOST_CANDIDATES = 256, METHODS = 128 };

struct candidate {
	char ca[UMAD_CA_NAME_LEN];
	int number;
	uint64_t guid;
	bool has_link, is_infiniband;
	const char *flaw; /* why it cannot run a manager, or NULL */
	const struct candidate *twin; /* the port's other device; see pair_twins() */
};

struct choice {
	struct candidate candidates[MOST_CANDIDATES];
	int count;
	port_note *note;
	void *context;
};

__attribute__((format(printf, 2, 3))) static bool say(const struct choice *choice,
						      const char *format, ...)
{
	char text[PORT_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	choice->note(choice->context, text);
	return false;
}

static void add_candidate(struct choice *choice, const umad_ca_t *ca, const umad_port_t *port)
{
	struct candidate *candidate = &choice->candidates[choice->count++];

	*candidate = (struct candidate){
		.number = port->portnum,
		.guid = be64toh(port->port_guid),
		.has_link = port->phys_state == PHYSICAL_LINK_UP,
		.is_infiniband = ca->node_type >= IB_NODE_CA && ca->node_type <= IB_NODE_ROUTER &&
				 (!strcmp(port->link_layer, "InfiniBand") ||
				  !strcmp(port->link_layer, "IB")),
	};
	memcpy(candidate->ca, ca->ca_name, sizeof(candidate->ca));
	if (!candidate->is_infiniband)
		candidate->flaw = "it is Ethernet (RoCE or iWARP), which has no subnet manager";
	else if (be32toh(port->capmask) & CAP_SM_DISABLED)
		candidate->flaw = "it does not allow a subnet manager, as with a virtual function";
	else if (!candidate->guid)
		candidate->flaw = "its GUID is 0, which no working adapter has";
}

/* libibumad gives up on the whole device if one file of one port cannot be read. */
static void add_unreadable(struct choice *choice, const char *ca)
{
	struct candidate *candidate = &choice->candidates[choice->count++];

	*candidate = (struct candidate){
		.number = 1, .flaw = "its adapter's files in /sys/class/infiniband cannot be read"
	};
	snprintf(candidate->ca, sizeof(candidate->ca), "%s", ca);
}

/* An adapter with several planes shows one port as two devices, and takes SMPs on only one. */
static void pair_twins(struct choice *choice)
{
	struct candidate *end = choice->candidates + choice->count;

	for (struct candidate *smps = choice->candidates; smps < end; smps++) {
		for (struct candidate *rest = choice->candidates; rest < end; rest++) {
			if (smps->flaw || smps->twin || !rest->flaw || !rest->is_infiniband ||
			    smps->guid != rest->guid)
				continue;
			smps->twin = rest;
			rest->twin = smps;
		}
	}
}

static void list_candidates(struct choice *choice)
{
	struct umad_device_node *devices = umad_get_ca_device_list();

	umad_sort_ca_device_list(&devices, 0);
	for (const struct umad_device_node *device = devices;
	     device && choice->count + UMAD_CA_MAX_PORTS <= MOST_CANDIDATES;
	     device = device->next) {
		umad_ca_t ca = { 0 }; /* a name of the greatest length comes unterminated */

		if (umad_get_ca(device->ca_name, &ca) < 0) {
			add_unreadable(choice, device->ca_name);
			continue;
		}
		for (int i = 0; i < UMAD_CA_MAX_PORTS; i++)
			if (ca.ports[i])
				add_candidate(choice, &ca, ca.ports[i]);
		umad_release_ca(&ca);
	}
	umad_free_ca_device_list(devices);
	pair_twins(choice);
}

static bool is_named(const struct candidate *candidate, const struct port_wish *wish)
{
	return (!wish->ca || !strcmp(wish->ca, candidate->ca)) &&
	       (!wish->guid || wish->guid == candidate->guid) &&
	       (wish->number < 0 || wish->number == candidate->number);
}

/* Twins count as one port: the one that takes SMPs, under either name. */
static bool fits(const struct candidate *candidate, const struct port_wish *wish)
{
	if (!candidate->twin)
		return is_named(candidate, wish);
	return !candidate->flaw && (is_named(candidate, wish) || is_named(candidate->twin, wish));
}

bool local_port_any_link(const struct port_wish *wish)
{
	struct choice choice = { 0 };

	list_candidates(&choice);
	for (const struct candidate *each = choice.candidates;
	     each < choice.candidates + choice.count; each++)
		if (fits(each, wish) && !each->flaw && each->has_link)
			return true;
	return false;
}

int local_port_count(const struct port_wish *wish)
{
	struct choice choice = { 0 };
	int count = 0;

	list_candidates(&choice);
	for (const struct candidate *each = choice.candidates;
	     each < choice.candidates + choice.count; each++)
		count += fits(each, wish) && each->is_infiniband;
	return count;
}

void local_port_note_others(const struct local_port *port, const struct port_wish *wish,
			    port_note *note, void *context)
{
	struct choice choice = { .note = note, .context = context };
	const struct candidate *first = NULL;
	char more[32] = " has";
	int count = 0;

	list_candidates(&choice);
	for (const struct candidate *each = choice.candidates;
	     each < choice.candidates + choice.count; each++)
		if (fits(each, wish) && !each->flaw && each->has_link && each->guid != port->guid &&
		    !count++)
			first = each;
	if (!first)
		return;
	if (count > 1)
		snprintf(more, sizeof(more), " and %d more have", count - 1);
	say(&choice,
	    "%s port %d (0x%016" PRIx64
	    ")%s a link, but this ibsmd manages only the fabric of %s port %d: choose with guid in ibsmd.conf or with --guid",
	    first->ca, first->number, first->guid, more, port->ca, port->number);
}

static const char *remedy_for(int error)
{
	if (error == EACCES || error == EPERM)
		return "; run as root, or allow this user /dev/infiniband/umad* and issm*";
	return error == ENOENT ? "; a container must be given /dev/infiniband" : "";
}

static bool open_channel(const struct choice *choice, struct local_port *port,
			 const struct candidate *device)
{
	int fd = umad_open_port(device->ca, device->number);

	if (fd >= 0) {
		port->channels[port->channel_count++] = fd;
		return true;
	}
	/*
	 * libibumad gives this only when /sys/class/infiniband_mad, which ib_umad makes, is
	 * missing.
	 */
	if (fd == -EOPNOTSUPP)
		return say(choice,
			   "%s port %d has no umad device: load the driver with `modprobe ib_umad`",
			   device->ca, device->number);
	/* Only -EIO means that open() was tried, and that errno is about the device file. */
	if (fd != -EIO)
		return say(
			choice,
			"%s port %d has no umad device though ib_umad is loaded, as while an adapter's driver starts or stops",
			device->ca, device->number);
	return say(choice, "cannot open the umad device of %s port %d: %s%s", device->ca,
		   device->number, strerror(errno), remedy_for(errno));
}

static int channel_of(const struct local_port *port, uint8_t mgmt_class)
{
	return port->channels[is_smp(mgmt_class) ? 0 : port->channel_count - 1];
}

/* Returns 0, or the kernel's reason. */
static int register_agents(struct local_port *port, bool as_manager)
{
	static const struct {
		uint8_t mgmt_class, version, rmpp;
		uint8_t methods[7]; /* those that come unasked; 0 ends the list */
	} classes[] = {
		{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, { UMAD_METHOD_GET, UMAD_METHOD_SET } },
		{ UMAD_CLASS_SUBN_LID_ROUTED,
		  1,
		  0,
		  { UMAD_METHOD_GET, UMAD_METHOD_SET, UMAD_METHOD_TRAP } },
		{ UMAD_CLASS_SUBN_ADM,
		  UMAD_SA_CLASS_VERSION,
		  1,
		  { UMAD_METHOD_GET, UMAD_METHOD_SET, UMAD_SA_METHOD_GET_TABLE,
		    UMAD_SA_METHOD_DELETE, UMAD_SA_METHOD_GET_TRACE_TABLE,
		    UMAD_SA_METHOD_GET_MULTI } },
		{ UMAD_CLASS_PERF_MGMT, 1, 0, { 0 } },
		{ UMAD_CLASS_CONG_MGMT, 2, 0, { 0 } },
		{ CLASS_MLNX_VENDOR, 1, 0, { 0 } },
	};
	enum { LONG_BITS = sizeof(long) * CHAR_BIT };

	for (size_t i = 0; i < sizeof(classes) / sizeof(*classes); i++) {
		unsigned long mask[METHODS / LONG_BITS] = { 0 };
		uint8_t mgmt_class = classes[i].mgmt_class;

		for (const uint8_t *method = classes[i].methods; as_manager && *method; method++)
			mask[*method / LONG_BITS] |= 1UL << *method % LONG_BITS;
		port->agents[mgmt_class] =
			umad_register(channel_of(port, mgmt_class), mgmt_class, classes[i].version,
				      classes[i].rmpp, (long *)mask);
		if (port->agents[mgmt_class] < 0)
			return errno;
	}
	return 0;
}

static bool say_taken(const struct choice *choice, const struct local_port *port)
{
	return say(
		choice,
		"another subnet manager holds %s port %d: stop it (`fuser -v /dev/infiniband/*` finds it), or name another port with --guid",
		port->ca, port->number);
}

/* Holding this file open is what shows other managers that we are here. */
static bool claim(const struct choice *choice, struct local_port *port)
{
	char path[PATH_MAX];

	if (umad_get_issm_path(port->ca, port->number, path, sizeof(path)) < 0)
		return say(choice, "%s port %d has no issm device", port->ca, port->number);
	port->issm = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (port->issm >= 0)
		return true;
	if (errno == EAGAIN)
		return say_taken(choice, port);
	return say(choice, "cannot open %s: %s%s", path, strerror(errno), remedy_for(errno));
}

enum attempt { OPENED, PASSED_OVER, FAILED };

/* Only a port that can never have a manager is passed over, as the next is on another fabric. */
static enum attempt take_duties(const struct choice *choice, struct local_port *port,
				bool as_manager)
{
	/* Traps may come as soon as IsSM is set, so the agents come first. */
	int refusal = register_agents(port, as_manager);

	if (!refusal)
		return !as_manager || claim(choice, port) ? OPENED : FAILED;
	if (refusal == EPROTONOSUPPORT) {
		say(choice, "passing over %s port %d: it takes no SMPs, as with a virtual function",
		    port->ca, port->number);
		return PASSED_OVER;
	}
	/* A method can have only one owner. */
	if (refusal == EINVAL && as_manager)
		say_taken(choice, port);
	else
		say(choice, "%s port %d refuses management agents: %s", port->ca, port->number,
		    strerror(refusal));
	return FAILED;
}

static enum attempt try_port(const struct choice *choice, struct local_port *port,
			     const struct candidate *candidate, bool as_manager)
{
	enum attempt attempt = FAILED;

	*port = (struct local_port){ .number = candidate->number,
				     .guid = candidate->guid,
				     .has_link = candidate->has_link,
				     .issm = -1 };
	memcpy(port->ca, candidate->ca, sizeof(port->ca));
	if (open_channel(choice, port, candidate) &&
	    (!candidate->twin || open_channel(choice, port, candidate->twin)))
		attempt = take_duties(choice, port, as_manager);
	if (attempt != OPENED)
		local_port_close(port);
	return attempt;
}

bool local_port_open(struct local_port *port, const struct port_wish *wish, bool as_manager,
		     port_note *note, void *context)
{
	struct choice choice = { .note = note, .context = context };
	int fitting = 0;

	list_candidates(&choice);
	if (!choice.count)
		return say(
			&choice,
			"no InfiniBand device: check that `lspci` shows the adapter, and that `lsmod` shows its InfiniBand driver (such as mlx5_ib)");
	for (int with_link = 1; with_link >= 0; with_link--) {
		for (const struct candidate *each = choice.candidates;
		     each < choice.candidates + choice.count; each++) {
			if (!fits(each, wish))
				continue;
			fitting++;
			if (each->flaw && with_link)
				say(&choice, "passing over %s port %d: %s", each->ca, each->number,
				    each->flaw);
			if (each->flaw || each->has_link != with_link)
				continue;
			enum attempt attempt = try_port(&choice, port, each, as_manager);
			if (attempt != PASSED_OVER)
				return attempt == OPENED;
		}
	}
	return say(&choice, "%s; `ibstat` lists this host's ports",
		   fitting ? "no port here can run a subnet manager" : "there is no such port");
}

void local_port_close(struct local_port *port)
{
	if (port->issm >= 0)
		close(port->issm);
	while (port->channel_count)
		umad_close_port(port->channels[--port->channel_count]);
	free(port->send_buffer);
	port->send_buffer = NULL;
	port->send_room = 0;
	port->issm = -1;
}

bool local_port_send(struct local_port *port, const struct packet *packet, int timeout_ms,
		     int retries)
{
	uint8_t mgmt_class = header_of(packet)->mgmt_class;
	size_t room = sizeof(struct ib_user_mad) +
		      (packet->length > MAD_SIZE ? packet->length : MAD_SIZE);

	/* Sized for each message, so that one long answer does not keep its memory. */
	if (room != port->send_room) {
		free(port->send_buffer);
		port->send_buffer = malloc(room);
		port->send_room = port->send_buffer ? room : 0;
	}
	if (!port->send_buffer)
		return false;
	struct ib_user_mad *umad = memset(port->send_buffer, 0, room);
	umad->addr = packet->address;
	memcpy(umad_get_mad(umad), packet->mad, packet->length);
	return !umad_send(channel_of(port, mgmt_class), port->agents[mgmt_class], umad,
			  (int)packet->length, timeout_ms, retries);
}

static void take(struct received *received, struct ib_user_mad *umad, int length)
{
	size_t kept = length < MAD_SIZE ? (size_t)length : MAD_SIZE;

	received->packet = (struct packet){ .address = umad->addr,
					    .undelivered = umad_status(umad),
					    .length = kept };
	memcpy(received->bytes, umad_get_mad(umad), kept);
	memset(received->bytes + kept, 0, MAD_SIZE - kept);
}

/* A message that does not fit stays at the head of the queue until it has been read whole. */
static enum reception receive_long(int fd, struct received *received, int length)
{
	struct ib_user_mad *umad = malloc(sizeof(*umad) + (size_t)length);
	bool read = umad && umad_recv(fd, umad, &length, 0) >= 0;

	if (read)
		take(received, umad, length);
	free(umad);
	return read ? RECEIVED : RECEPTION_FAILED;
}

enum reception local_port_receive(const struct local_port *port, int channel,
				  struct received *received, int timeout_ms)
{
	_Alignas(8) uint8_t buffer[sizeof(struct ib_user_mad) + MAD_SIZE];
	int length = MAD_SIZE;
	int result = umad_recv(port->channels[channel], buffer, &length, timeout_ms);

	if (result >= 0) {
		take(received, (struct ib_user_mad *)buffer, length);
		return RECEIVED;
	}
	if (result == -ENOSPC && length > MAD_SIZE)
		return receive_long(port->channels[channel], received, length);
	return result == -ETIMEDOUT || errno == EINTR || errno == EAGAIN ? RECEIVED_NOTHING
									 : RECEPTION_FAILED;
}
