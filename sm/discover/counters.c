/* Polls the ports' error and traffic counters in the background, and never clears them. */
#include "sm/discover/internal.h"

#include <sys/param.h>

#include "sm/fabric/counters.h"

/* Hosts are busy joining groups and asking for paths just after the subnet comes up. */
#define FIRST_POLL_DELAY (5 * SECONDS)

/*
 * On a large fabric the interval grows instead. An agent is safe at any pace, as it gets one
 * request at a time; this spares the manager's processor and its port.
 */
enum { MOST_PORTS_PER_SECOND = 10000 };

/* A repair that begins must wait behind the requests of one turn, so turns are small. */
enum { PORTS_PER_TURN = 100 };
#define LONGEST_PAUSE SECONDS

enum step { ASK_ABILITIES, READ_ERRORS, READ_DATA };

/* In the CapabilityMask of the agent's ClassPortInfo. */
enum { HAS_EXTENDED = 1 << 9 | 1 << 10, HAS_XMIT_WAIT = 1 << 12 };

/* In its CapabilityMask2. */
enum { HAS_EXTENDED_ERRORS = 1 << 1 };

/* Each counter's field in PortCounters, and in PortCountersExtended. */
static const struct {
	enum MAD_FIELDS narrow, wide;
} error_fields[ERROR_COUNTERS] = {
	[COUNTER_SYMBOL_ERRORS] = { IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F },
	[COUNTER_RECOVERIES] = { IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F },
	[COUNTER_RECEIVE_ERRORS] = { IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F },
	[COUNTER_INTEGRITY_ERRORS] = { IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F },
	[COUNTER_OVERRUNS] = { IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F },
	[COUNTER_LINK_DOWNED] = { IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F },
	[COUNTER_REMOTE_ERRORS] = { IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F },
	[COUNTER_RELAY_ERRORS] = { IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F },
	[COUNTER_DISCARDS] = { IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F },
	[COUNTER_SEND_CONSTRAINTS] = { IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F },
	[COUNTER_RECEIVE_CONSTRAINTS] = { IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F },
	[COUNTER_VL15_DROPS] = { IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F },
};

static struct port_counters *counters_of(struct port *port)
{
	if (!port->counters)
		port->counters = allocate(1, sizeof(*port->counters));
	return port->counters;
}

/* One agent serves all the ports of a switch, so port 0 remembers what it can do. */
static uint8_t abilities_of(struct port *port)
{
	return counters_of(end_port_of(port))->flags & ~(COUNTERS_FAILED | COUNTERS_GRAVE);
}

static bool can_poll(const struct port *port)
{
	return port->peer && port->state == PORT_ACTIVE && port->node->present &&
	       !port->node->unresponsive && end_port_of(port)->lid;
}

static bool next_request(void *owner, struct port *port, struct request *request)
{
	struct discovery *discovery = owner;
	static const uint16_t attributes[] = { [ASK_ABILITIES] = UMAD_ATTR_CLASS_PORT_INFO,
					       [READ_ERRORS] = IB_GSI_PORT_COUNTERS,
					       [READ_DATA] = IB_GSI_PORT_COUNTERS_EXT };

	if (!discovery->context->config->counter_interval || !can_poll(port))
		return false;
	uint8_t abilities = abilities_of(port);
	if (request->step == ASK_ABILITIES && (abilities & COUNTERS_KNOWN))
		request->step = READ_ERRORS;
	if (request->step == READ_ERRORS && (abilities & COUNTERS_WIDE_ERRORS))
		request->step = READ_DATA;
	if (request->step > (abilities & COUNTERS_WIDE ? READ_DATA : READ_ERRORS))
		return false;
	request->mgmt_class = UMAD_CLASS_PERF_MGMT;
	request->class_version = 1;
	request->attribute = attributes[request->step];
	if (request->step != ASK_ABILITIES)
		set_field(request->data, IB_PC_PORT_SELECT_F, port->number);
	return true;
}

static void take_abilities(struct port_counters *counters, const uint8_t *data)
{
	uint32_t mask = field(data, IB_CPI_CAPMASK_F);

	counters->flags = COUNTERS_KNOWN | (mask & HAS_EXTENDED ? COUNTERS_WIDE : 0) |
			  (mask & HAS_XMIT_WAIT ? COUNTERS_WAIT : 0);
	if ((mask & HAS_EXTENDED) && (field(data, IB_CPI_CAPMASK2_F) & HAS_EXTENDED_ERRORS))
		counters->flags |= COUNTERS_WIDE_ERRORS | COUNTERS_WAIT;
}

static void take_data(struct port_counters *counters, uint64_t sent, uint64_t received)
{
	counters->sent[PREVIOUS] = counters->sent[LATEST];
	counters->received[PREVIOUS] = counters->received[LATEST];
	counters->sent[LATEST] = sent;
	counters->received[LATEST] = received;
	counters->data_readings += counters->data_readings < READINGS;
}

static void forget_cable_errors(struct port_counters *counters)
{
	counters->cable_errors = counters->quiet_seconds = counters->noisy_seconds = 0;
	counters->grave_errors = 0;
	counters->drain_refused = false;
	counters->flags &= ~COUNTERS_GRAVE;
}

/* Rare errors would pass unseen if only the last interval were remembered. */
static void remember_cable_errors(struct port_counters *counters)
{
	const uint64_t *now = counters->errors[LATEST], *before = counters->errors[PREVIOUS];
	uint32_t seconds = MIN((counters->interval_ms + 500ULL) / 1000, ERROR_MEMORY_SECONDS);

	if (counters->cable_errors) {
		counters->quiet_seconds += seconds;
		counters->noisy_seconds =
			MIN(counters->noisy_seconds + seconds, ERROR_MEMORY_SECONDS);
	}
	if ((errors_are_a_fault(counters) ? counters->quiet_seconds : counters->noisy_seconds) >=
	    ERROR_MEMORY_SECONDS)
		forget_cable_errors(counters);
	/* Every link counts some errors while it trains, as when its host reboots. */
	if (now[COUNTER_LINK_DOWNED] > before[COUNTER_LINK_DOWNED])
		return;
	for (int i = 0; i < CABLE_COUNTERS; i++) {
		uint32_t added = MIN(now[i] >= before[i] ? now[i] - before[i] : now[i], UINT16_MAX);

		counters->cable_errors = MIN(counters->cable_errors + added, UINT16_MAX);
		counters->quiet_seconds = added ? 0 : counters->quiet_seconds;
		if (i != COUNTER_SYMBOL_ERRORS)
			counters->grave_errors = MIN(counters->grave_errors + added, UINT8_MAX);
	}
	if (counters->grave_errors >= FAULTY_GRAVE_ERRORS)
		counters->flags |= COUNTERS_GRAVE;
}

/* The next reading is the new start, so that what was counted before the repair stays out. */
void link_acknowledge(struct discovery *discovery, struct port *port)
{
	struct port *ends[] = { port, far_end(port) ? far_end(port) : port };

	if (port->held_down)
		change_note_because(discovery->context, CHANGE_LINK_USE, "a repaired link");
	flapping_forget(ends[0], ends[1]);
	/* A cable that is still down has been lost once, which health tells from one never laid. */
	ends[0]->link_losses = ends[1]->link_losses = !port->peer;
	for (int i = 0; i < 2; i++) {
		if (!ends[i]->counters)
			continue;
		forget_cable_errors(ends[i]->counters);
		ends[i]->counters->readings = 0;
		task_add(discovery->scheduler, ends[i], TASK_COUNTERS);
	}
}

static void take_errors(struct port_counters *counters, const uint8_t *data, uint32_t now_ms)
{
	bool wide = counters->flags & COUNTERS_WIDE_ERRORS;

	for (int i = 0; i < ERROR_COUNTERS; i++) {
		counters->errors[PREVIOUS][i] = counters->errors[LATEST][i];
		counters->errors[LATEST][i] = wide ? field64(data, error_fields[i].wide)
						   : field(data, error_fields[i].narrow);
	}
	counters->wait[PREVIOUS] = counters->wait[LATEST];
	counters->wait[LATEST] =
		wide ? field64(data, IB_PC_EXT_XMT_WAIT_F) : field(data, IB_PC_XMT_WAIT_F);
	counters->interval_ms = now_ms - counters->read_ms;
	counters->read_ms = now_ms;
	counters->readings += counters->readings < READINGS;
	if (counters->readings == READINGS)
		remember_cable_errors(counters);
	if (!(counters->flags & COUNTERS_WIDE))
		take_data(counters, field(data, IB_PC_XMT_BYTES_F), field(data, IB_PC_RCV_BYTES_F));
}

/* A line for the first errors, and another each time that they have grown tenfold. */
static void report_burst(struct discovery *discovery, const struct port *port, unsigned int before)
{
	unsigned int errors = port->counters->cable_errors, step = 1;

	while (step <= before)
		step *= 10;
	if (errors >= step && port->peer)
		report_at(discovery->context, port, SEVERITY_WARNING, EVENT_ERRORS,
			  "%s has counted %u new error%s from %s", port_label(port).text, errors,
			  errors == 1 ? "" : "s", port_label(port->peer).text);
}

static void take_answer(void *owner, struct port *port, const struct request *request,
			const uint8_t *data)
{
	struct discovery *discovery = owner;

	if (request->step == ASK_ABILITIES) {
		take_abilities(counters_of(end_port_of(port)), data);
		return;
	}
	struct port_counters *counters = counters_of(port);
	uint8_t abilities = abilities_of(port);
	unsigned int errors_before = counters->cable_errors;

	/* A narrow reading and a wide one differ by more than what was counted between them. */
	if ((counters->flags ^ abilities) & COUNTERS_WIDE_ERRORS)
		counters->readings = 0;
	counters->flags = abilities | (counters->flags & COUNTERS_GRAVE);
	if (request->step == READ_ERRORS || (abilities & COUNTERS_WIDE_ERRORS))
		take_errors(counters, data, (uint32_t)(discovery->context->now / MILLISECONDS));
	report_burst(discovery, port, errors_before);
	if (counters->cable_errors > errors_before && is_switch_link(port))
		change_note(discovery->context, CHANGE_LINK_ERRORS);
	if (request->step == READ_DATA)
		take_data(counters, field64(data, IB_PC_EXT_XMT_BYTES_F),
			  field64(data, IB_PC_EXT_RCV_BYTES_F));
}

static bool take_failure(void *owner, struct port *port, const struct request *request, int status)
{
	struct port_counters *counters = counters_of(port);

	(void)owner;
	counters->flags |= COUNTERS_FAILED;
	if (request->step != READ_DATA)
		return false;
	counters->data_readings = 0;
	/* An agent that refuses the attribute that it claims still has its narrow counters. */
	if (status != STATUS_UNANSWERED && (abilities_of(port) & COUNTERS_WIDE_ERRORS)) {
		end_port_of(port)->counters->flags &= ~COUNTERS_WIDE_ERRORS;
		counters->readings = 0;
	}
	return false;
}

const struct task counters_task = {
	.what = "counters",
	.next = next_request,
	.answered = take_answer,
	.failed = take_failure,
};

/* The firmware's version is read along with the first poll, which spreads those Gets out too. */
static void poll_port(struct discovery *discovery, struct port *port)
{
	if (!can_poll(port) || task_is_due(port, TASK_COUNTERS))
		return;
	task_add(discovery->scheduler, port, TASK_COUNTERS);
	firmware_ask(discovery->vendor, end_port_of(port));
}

/* Each turn of the interval has its share of the nodes. */
uint64_t counters_run(struct discovery *discovery, bool sweep_is_idle)
{
	unsigned int interval = discovery->context->config->counter_interval;
	uint32_t ports = discovery->fabric->port_total;
	uint64_t now = discovery->context->now;

	if (!discovery->counters_due || !interval ||
	    now > discovery->counters_due + FIRST_POLL_DELAY)
		discovery->counters_due = now + FIRST_POLL_DELAY;
	if (now < discovery->counters_due || !interval)
		return discovery->counters_due;
	if (!sweep_is_idle && now < discovery->counters_due + LONGEST_PAUSE)
		return discovery->counters_due + LONGEST_PAUSE;
	interval = MAX(interval, ports / MOST_PORTS_PER_SECOND);
	uint64_t turns = MAX(interval, ports / PORTS_PER_TURN);

	for (uint64_t i = discovery->counters_turn++ % turns; i < discovery->fabric->node_count;
	     i += turns)
		FOR_EACH_CABLE_PORT(port, discovery->fabric->nodes[i])
			poll_port(discovery, port);
	discovery->counters_due += interval * SECONDS / turns;
	return discovery->counters_due;
}
