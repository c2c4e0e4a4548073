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

static void print_findings(FILE *out, const struct subnet *subnet)
{
	size_t counts[FINDING_KINDS] = { 0 };
	struct findings findings;

	findings_collect(&findings, subnet);
	for (size_t i = 0; i < findings.count; i++)
		counts[findings.list[i].kind]++;
	declare(out, "findings", "What ibsmquery health reports");
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		fprintf(out, "ibsm_findings{kind=\"%s\",severity=\"%s\"} %zu\n",
			finding_classes[kind].name, finding_severity(kind), counts[kind]);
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

/* Names are in ibsm_port_info alone, so that a host that is renamed keeps its series. */
static void start_sample(FILE *out, const char *name, const struct port *port)
{
	fprintf(out, "ibsm_%s{guid=\"0x%016" PRIx64 "\",port=\"%u\"", name, port->node->guid,
		port->number);
}

static void print_info(FILE *out, struct port *const *ports)
{
	declare(out, "port_info", "The names at both ends of a port's cable");
	for (; *ports; ports++) {
		const struct port *far = far_end(*ports);

		start_sample(out, "port_info", *ports);
		print_label(out, "node", (*ports)->node->name);
		print_label(out, "peer", far ? port_label(far).text : "");
		fprintf(out, ",kind=\"%s\"} 1\n",
			!far || !is_switch(far->node) ? "edge"
			: is_switch((*ports)->node)   ? "trunk"
						      : "adapter");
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
	print_ports(out, &subnet->fabric);
	return true;
}
