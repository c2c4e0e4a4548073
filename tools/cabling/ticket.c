/* The work that a report leaves for a technician, and the identity of the devices in it. */
#include "tools/cabling/ticket.h"

#include <stdarg.h>

#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/cabling/plan_rows.h"
#include "tools/result.h"

static json_t *hex_json(uint32_t value, int digits, bool is_known)
{
	return is_known ? json_sprintf("0x%0*x", digits, value) : json_null();
}

json_t *device_json(const struct subnet *subnet, const struct node *node)
{
	static const char *const types[] = {
		[NODE_ADAPTER] = "adapter", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router"
	};
	uint64_t system_guid = field64(node->info, IB_NODE_SYSTEM_GUID_F);
	uint32_t vendor = field(node->info, IB_NODE_VENDORID_F);
	uint32_t device = field(node->info, IB_NODE_DEVID_F);
	const uint32_t *version = node->vendor.firmware.version;

	return json_pack(
		"{ss ss so so so so so so ss?}", "name", node->name, "type",
		is_switch(node) || is_host(node) ? types[node->type] : "aggregation", "guid",
		guid_json(node->guid), "system_guid",
		system_guid ? guid_json(system_guid) : json_null(), "vendor",
		hex_json(vendor, 6, vendor), "device", hex_json(device, 4, device), "revision",
		hex_json(field(node->info, IB_NODE_REVISION_F), 2, !subnet->is_capture), "firmware",
		version[0] ? json_sprintf("%u.%u.%04u", version[0], version[1], version[2])
			   : json_null(),
		"psid", *node->vendor.firmware.psid ? node->vendor.firmware.psid : NULL);
}

/* Each node once. A port may be NULL. */
static json_t *devices_of(const struct subnet *subnet, const struct port *const *ports,
			  size_t count)
{
	json_t *devices = json_array();

	for (size_t i = 0; i < count; i++) {
		bool is_new = ports[i];

		for (size_t earlier = 0; is_new && earlier < i; earlier++)
			is_new = !ports[earlier] || ports[earlier]->node != ports[i]->node;
		if (is_new)
			json_array_append_new(devices, device_json(subnet, ports[i]->node));
	}
	return devices;
}

static void add_plan_row(json_t *rows, const struct planned_cable *cable)
{
	if (cable)
		add_row(rows, "{si ss ss? ss?}", "line", (int)cable->line, "from",
			planned_label(&cable->ends[0]).text, "to",
			cable->ends[1].name ? planned_label(&cable->ends[1]).text : NULL, "notes",
			cable->notes);
}

/* The ports that the steps so far will put right. */
struct coverage {
	uint64_t *ports;
	size_t count;
};

static void cover(struct coverage *coverage, const struct port *port)
{
	const struct port *far = port ? far_end(port) : NULL;

	if (port)
		*APPEND(coverage->ports, coverage->count) = (uintptr_t)port;
	/* A finding about a switch that is gone is on its port 0. */
	if (far)
		*APPEND(coverage->ports, coverage->count) =
			(uintptr_t)(far->node->present ? far : end_port_of(far));
}

static bool is_covered(const struct coverage *coverage, const struct finding *finding)
{
	uint64_t port = (uintptr_t)finding->port;

	return (finding->kind == FINDING_LOST_CABLE || finding->kind == FINDING_GONE_HOST ||
		finding->kind == FINDING_GONE_SWITCH || finding->kind == FINDING_WRONG_RAIL) &&
	       coverage->count &&
	       bsearch(&port, coverage->ports, coverage->count, sizeof(port), compare_u64_at);
}

static void add_difference(json_t *steps, const struct subnet *subnet,
			   const struct cabling_difference *difference, struct coverage *coverage)
{
	const struct wrong_cable *cable = &difference->cable;
	const struct port *ports[] = { cable->at.port, cable->expected.port, cable->found.port,
				       difference->other.at.port };
	json_t *rows = json_array();

	add_plan_row(rows, cable->planned);
	add_plan_row(rows, difference->other.planned);
	add_row(steps, "{ss ss ss so so}", "kind", difference_name(difference->kind), "remedy",
		difference_wording(difference).remedy.text, "text",
		difference_wording(difference).what.text, "rows", rows, "devices",
		devices_of(subnet, ports, COUNT(ports)));
	for (size_t i = 0; i < COUNT(ports); i++)
		cover(coverage, ports[i]);
}

static void add_fault(json_t *steps, const struct subnet *subnet,
		      const struct cabling_comparison *comparison, const struct finding *finding)
{
	const struct finding_class *class = &finding_classes[finding->kind];
	const struct port *ports[] = { finding->port,
				       finding->port ? far_end(finding->port) : NULL };
	json_t *rows = json_array();

	if (finding->port)
		add_plan_row(rows, planned_cable_at(comparison, finding->port));
	add_row(steps, "{ss ss ss so so}", "kind", class->name, "remedy", class->remedy, "text",
		finding->text, "rows", rows, "devices", devices_of(subnet, ports, COUNT(ports)));
}

json_t *ticket_steps(const struct subnet *subnet, const struct cabling_comparison *comparison,
		     const struct findings *findings)
{
	struct coverage coverage = { 0 };
	json_t *steps = json_array();

	for (size_t i = 0; i < comparison->count; i++)
		add_difference(steps, subnet, &comparison->differences[i], &coverage);
	sort(coverage.ports, coverage.count, sizeof(*coverage.ports), compare_u64_at);
	for (size_t i = 0; i < findings->count; i++)
		if (is_fault(findings->list[i].kind) && !is_covered(&coverage, &findings->list[i]))
			add_fault(steps, subnet, comparison, &findings->list[i]);
	free(coverage.ports);
	return steps;
}

/* A finding may quote a snapshot's JSON, which can hold anything. */
PRINTF_LIKE(3) static void print_detail(FILE *out, const char *title, const char *format, ...)
{
	char text[FINDING_TEXT_SIZE + 512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_clean(text, sizeof(text), text, sizeof(text));
	fprintf(out, "   %-8s%s\n", title, text);
}

static void print_device(FILE *out, const json_t *device)
{
	static const char *const keys[] = { "vendor", "device", "revision", "firmware", "psid" };
	char identity[192] = "";

	for (size_t i = 0, used = 0; i < COUNT(keys); i++)
		if (*text_in(device, keys[i]))
			used += snprintf(identity + used, sizeof(identity) - used, ", %s %s",
					 keys[i], text_in(device, keys[i]));
	print_detail(out, "Device", "%s: %s %s%s", text_in(device, "name"), text_in(device, "type"),
		     text_in(device, "guid"), identity);
}

void ticket_print_steps(FILE *out, const json_t *steps)
{
	const json_t *step, *each;
	size_t number, i;

	json_array_foreach(steps, number, step) {
		fprintf(out, "\n%zu. %s\n", number + 1, text_in(step, "remedy"));
		print_detail(out, "Found", "%s", text_in(step, "text"));
		json_array_foreach(json_object_get(step, "rows"), i, each)
			print_detail(out, "Plan", "line %.0f: %s to %s%s%s",
				     number_in(each, "line"), text_in(each, "from"),
				     *text_in(each, "to") ? text_in(each, "to") : "nothing",
				     *text_in(each, "notes") ? "; " : "", text_in(each, "notes"));
		json_array_foreach(json_object_get(step, "devices"), i, each)
			print_device(out, each);
	}
}
