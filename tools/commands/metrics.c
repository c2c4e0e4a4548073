/* metrics: the manager and its ports as Prometheus text. */
#include <inttypes.h>

#include "sm/base/memory.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/readings.h"
#include "tools/commands/commands.h"

/* Those that are a number in the manager's status. */
static const struct {
	const char *name, *help, *group, *key;
	double scale;
} status_metrics[] = {
	{ "snapshot_timestamp_seconds", "When these figures were taken", NULL, "time", 1 },
	{ "uptime_seconds", "How long the manager has run", NULL, "uptime_s", 1 },
	{ "switches", "Switches that are present", NULL, "switches", 1 },
	{ "adapters", "Adapters and routers that are present", NULL, "adapters", 1 },
	{ "links", "Cables that have a link", NULL, "links", 1 },
	{ "last_round_duration_seconds", "How long the last sweep took", "last_round",
	  "duration_ms", 0.001 },
	{ "rounds_total", "Sweeps of discovering, planning and writing", "totals", "rounds", 1 },
	{ "smps_total", "Management requests sent", "totals", "smps", 1 },
	{ "lost_smps_total", "Management requests that got no answer", "totals", "lost_smps", 1 },
	{ "table_blocks_total", "Forwarding table blocks written", "totals", "blocks", 1 },
	{ "traps_total", "Traps received", "totals", "traps", 1 },
	{ "bad_mads_total", "Malformed packets received", "totals", "bad_mads", 1 },
	{ "sa_requests_total", "Requests from hosts", "totals", "sa_requests", 1 },
	{ "sa_refused_total", "Requests from hosts that were refused", "totals", "sa_refused", 1 },
	{ "sa_dropped_total", "Requests from hosts that were dropped", "totals", "sa_dropped", 1 },
	{ "joins_refused_total", "Multicast joins that were refused", "totals", "joins_refused",
	  1 },
	{ "bad_reloads_total", "Reloads that failed", "totals", "bad_reloads", 1 },
	{ "audit_differences_total", "Settings that a device was found to have lost", "totals",
	  "audit_differences", 1 },
};

static void declare(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP ibsm_%s %s.\n# TYPE ibsm_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void print_single(FILE *out, const char *name, const char *help, double value)
{
	declare(out, name, help);
	fprintf(out, "ibsm_%s %.15g\n", name, value);
}

static void print_manager(FILE *out, const struct subnet *subnet)
{
	print_single(out, "master", "Whether this manager is the master", is_master(subnet));
	print_single(out, "standby_managers", "Managers that stand by",
		     (double)standby_count(subnet));
	print_single(
		out, "config_differences",
		"Sections in which other managers' configurations differ",
		(double)json_array_size(json_object_get(subnet->status, "config_differences")));
	for (size_t i = 0; i < COUNT(status_metrics); i++) {
		const char *group = status_metrics[i].group;
		const json_t *object =
			group ? json_object_get(subnet->status, group) : subnet->status;

		print_single(out, status_metrics[i].name, status_metrics[i].help,
			     number_in(object, status_metrics[i].key) * status_metrics[i].scale);
	}
}

static bool switch_is_drained(const struct node *node)
{
	return is_switch(node) && node->ports->drained;
}

static void print_counts(FILE *out, const char *name, const char *help, const size_t *counts)
{
	declare(out, name, help);
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		fprintf(out, "ibsm_%s{kind=\"%s\",severity=\"%s\"} %zu\n", name,
			finding_classes[kind].name, finding_severity(kind), counts[kind]);
}

static void print_findings(FILE *out, const struct subnet *subnet)
{
	size_t counts[FINDING_KINDS] = { 0 }, drained[FINDING_KINDS] = { 0 };
	struct findings findings;

	findings_collect(&findings, subnet);
	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = &findings.list[i];

		counts[finding->kind]++;
		drained[finding->kind] += finding->port && is_in_maintenance(finding->port);
	}
	print_counts(out, "findings", "What ibsmquery health reports", counts);
	print_counts(out, "drained_findings", "Those findings that are about something drained",
		     drained);
	findings_free(&findings);
}

static void print_label(FILE *out, const char *label, const char *text)
{
	fprintf(out, ",%s=\"", label);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

/* How many ports are members of a partition, by the P_Key tables that they hold. */
struct membership {
	unsigned int full, limited;
};

static void print_partitions(FILE *out, const struct subnet *subnet)
{
	struct membership *by_key = allocate(PKEY_FULL, sizeof(*by_key));

	FOR_EACH_NODE(node, &subnet->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			for (unsigned int i = 0; is_attached(port) && i < port->pkey_count; i++) {
				bool full = port->pkeys[i] & PKEY_FULL;

				by_key[pkey_base(port->pkeys[i])].full += full;
				by_key[pkey_base(port->pkeys[i])].limited += !full;
			}
		}
	}
	declare(out, "partition_ports", "Adapter and router ports that hold the partition's P_Key");
	for (size_t i = 0; i < subnet->partition_count; i++) {
		const struct partition *partition = &subnet->partitions[i];
		const struct membership *members = &by_key[pkey_base(partition->pkey)];

		for (int full = 0; full < 2; full++) {
			fprintf(out, "ibsm_partition_ports{pkey=\"0x%04x\"", partition->pkey);
			print_label(out, "name", partition->name);
			print_label(out, "membership", full ? "full" : "limited");
			fprintf(out, "} %u\n", full ? members->full : members->limited);
		}
	}
	free(by_key);
}

static bool switch_is_present(const struct node *node)
{
	return node->present;
}

static void print_switches(FILE *out, const struct fabric *fabric, const char *name,
			   const char *help, bool (*value)(const struct node *node))
{
	declare(out, name, help);
	FOR_EACH_NODE(node, fabric) {
		if (!is_switch(node))
			continue;
		fprintf(out, "ibsm_%s{guid=\"0x%016" PRIx64 "\"", name, node->guid);
		print_label(out, "node", node->name);
		fprintf(out, "} %d\n", value(node));
	}
}

/* A port's names are in ibsm_port_info alone, so that a host that is renamed keeps its series. */
static void start_sample(FILE *out, const char *name, const struct port *port)
{
	fprintf(out, "ibsm_%s{guid=\"0x%016" PRIx64 "\",port=\"%u\"", name, port->node->guid,
		port->number);
}

/* Both ends get the same two labels, by which a rule can count a cable once. */
static void print_cable_labels(FILE *out, const struct port *port)
{
	const struct port *far = far_end(port), *first = far && !is_first_end(port) ? far : port;
	const struct port *second = first == port ? far : port;

	fprintf(out, ",cable=\"0x%016" PRIx64 ":%u\"", first->node->guid, first->number);
	json_t *ends = json_sprintf("%s to %s", port_label(first).text,
				    second ? port_label(second).text : "an unknown port");

	print_label(out, "ends", json_string_value(or_die(ends)));
	json_decref(ends);
}

static void print_info(FILE *out, struct port *const *ports)
{
	declare(out, "port_info", "The names at both ends of a port's cable");
	for (; *ports; ports++) {
		const struct port *far = far_end(*ports);

		start_sample(out, "port_info", *ports);
		print_label(out, "node", (*ports)->node->name);
		print_label(out, "peer", far ? port_label(far).text : "");
		print_cable_labels(out, *ports);
		fprintf(out, ",kind=\"%s\"} 1\n",
			!far || !is_switch(far->node) ? "edge"
			: is_switch((*ports)->node)   ? "trunk"
						      : "adapter");
	}
}

/* Few ports are, so the others have no series. */
static void print_drained(FILE *out, struct port *const *ports)
{
	declare(out, "port_drained", "The port's cable, or a switch at either end, is drained");
	for (; *ports; ports++) {
		if (is_in_maintenance(*ports)) {
			start_sample(out, "port_drained", *ports);
			fputs("} 1\n", out);
		}
	}
}

static uint64_t port_is_up(const struct port *port)
{
	return has_link(port) && port->state == PORT_ACTIVE;
}

static uint64_t port_byte_rate(const struct port *port)
{
	return port_is_up(port) * cable_mbps(port) * 1000000 / 8;
}

static uint64_t port_losses(const struct port *port)
{
	return port->link_losses;
}

static uint64_t port_saturations(const struct port *port)
{
	uint64_t count = 0;

	for (int counter = 0; counter < ALL_COUNTERS; counter++)
		count += measure_of(port, counter).saturated;
	return count;
}

static const struct {
	const char *name, *help;
	uint64_t (*value)(const struct port *port);
} port_metrics[] = {
	{ "port_up", "Whether the port is Active", port_is_up },
	{ "port_rate_bytes_per_second", "The link's rate; 0 if it is down", port_byte_rate },
	{ "port_link_losses_total", "Times the manager saw the link go", port_losses },
	{ "port_saturated_counters", "Counters that have stuck at their highest",
	  port_saturations },
};

static void print_counter(FILE *out, struct port *const *ports, int counter)
{
	char name[64];

	snprintf(name, sizeof(name), "port_%s_total", counter_kinds[counter].name);
	declare(out, name, counter_kinds[counter].meaning);
	for (; *ports; ports++) {
		struct measure measure = measure_of(*ports, counter);

		if (measure.known) {
			start_sample(out, name, *ports);
			fprintf(out, "} %" PRIu64 "\n", measure.total);
		}
	}
}

/* Every port that has or had a cable, so that a dead link reads 0 instead of vanishing. */
static void print_ports(FILE *out, const struct fabric *fabric)
{
	struct port **ports = allocate(fabric->port_total + 1, sizeof(*ports));
	size_t count = 0;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (far_end(port) || port->fault)
				ports[count++] = port;
	print_info(out, ports);
	print_drained(out, ports);
	for (size_t i = 0; i < COUNT(port_metrics); i++) {
		declare(out, port_metrics[i].name, port_metrics[i].help);
		for (size_t at = 0; at < count; at++) {
			start_sample(out, port_metrics[i].name, ports[at]);
			fprintf(out, "} %" PRIu64 "\n", port_metrics[i].value(ports[at]));
		}
	}
	for (int counter = 0; counter < ALL_COUNTERS; counter++)
		print_counter(out, ports, counter);
	free(ports);
}

bool run_metrics(struct query *query)
{
	const struct subnet *subnet = &query->subnet;
	bool loaded = query_load(query, TOPOLOGY | FINDING_SECTIONS);

	if (!loaded && (query->file || query->wrong_call))
		return false;
	FILE *out = query_document(query);

	if (!subnet->is_capture)
		print_single(out, "up", "Whether the manager answers", loaded);
	/*
	 * This counts as success, so that --output replaces the figures of a manager that has died.
	 */
	if (!loaded) {
		fprintf(stderr, "ibsmquery: %s\n", query->problem.text);
		query->fault = true;
		return true;
	}
	if (!subnet->is_capture)
		print_manager(out, subnet);
	print_findings(out, subnet);
	if (is_master(subnet))
		print_partitions(out, subnet);
	print_switches(out, &subnet->fabric, "switch_up", "Whether the switch is present",
		       switch_is_present);
	print_switches(out, &subnet->fabric, "switch_drained", "Whether the switch is drained",
		       switch_is_drained);
	print_ports(out, &subnet->fabric);
	return true;
}
