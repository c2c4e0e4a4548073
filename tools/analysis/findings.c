/* What is wrong with a subnet, by what its manager and its ports say. */
#include "tools/analysis/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "sm/base/memory.h"
#include "tools/analysis/isolation.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/parts.h"

#define SWAP_CABLE "Reseat, clean or replace the cable"
#define IF_REMOVED "; if it was removed on purpose, run `ibsmquery forget`."

enum { MANY_LOSSES = 3, FLAP_SECONDS = 60 };

const struct finding_class finding_classes[FINDING_KINDS] = {
	[FINDING_MANAGER] = { "manager", "See `ibsmquery status` and `ibsmquery events`." },
	[FINDING_LEAK] = { "leak",
			   "Make hosts limited members of what they share, such as [partition default] with limited = all." },
	[FINDING_TWO_TENANTS] = { "two-tenants",
				  "Take it out of one, with `ibsmquery partition remove`." },
	[FINDING_BAD_CONFIG] = { "bad-config",
				 "Mend the file and reload; ibsmd would not start with it." },
	[FINDING_UNSTORED] = { "unstored", "Make room in the state directory, or mend its disk." },
	[FINDING_SPLIT] = { "split", "Cable it to the rest." },
	[FINDING_DUPLICATE_GUID] = { "duplicate-guid",
				     "Burn a GUID of its own into that node, or unplug it." },
	[FINDING_GONE_SWITCH] = { "gone-switch", "Check its power" IF_REMOVED },
	[FINDING_UNRESPONSIVE] = { "silent",
				   "It may be booting or hung, or have another M_Key; restart it if this lasts." },
	[FINDING_PORT_FAULT] = { "port-fault", "`ibsmquery events` has the details." },
	[FINDING_ADAPTIVE] = { "adaptive",
			       "Reboot the switch, after `ibsmquery drain` if it has no hosts." },
	[FINDING_FLAPPING] = { "flapping",
			       SWAP_CABLE "; until then, `ibsmquery disable` quiets it." },
	[FINDING_LOST_CABLE] = { "lost-cable", SWAP_CABLE IF_REMOVED },
	[FINDING_GONE_HOST] = { "gone-host", "Check the host and its cable" IF_REMOVED },
	[FINDING_ERRORS] = { "errors", SWAP_CABLE
			     ", after `ibsmquery drain` if it joins switches; then `undrain` or `acknowledge` it." },
	[FINDING_SLOW_LINK] = { "slow-link",
				SWAP_CABLE ", and check the rates that both ports enable." },
	[FINDING_UNJOINABLE] = { "unjoinable",
				 "Lower the partition's mtu or rate, or mend those hosts' links." },
	[FINDING_MISCABLED] = { "miscabled",
				"`ibsmquery report --ticket` says what to move where." },
	[FINDING_MISSING_RAIL] = { "missing-rail",
				   "Check the adapter, its cable and its leaf, and that the host has named it; if it is absent on purpose, `ibsmquery disable` its empty port on the leaf." },
	[FINDING_WRONG_RAIL] = { "wrong-rail", "Move each cable to the leaf of its own rail." },
	[FINDING_UPLINKS] = { "uneven-uplinks",
			      "Look for dead or missing cables to the tier above." },
	[FINDING_OLD_VIEW] = { "old-view", "Ask the master, which `ibsmquery status` names." },
	[FINDING_KEPT_PARTITIONS] = { "kept-partitions",
				      "Bring this manager's files up to date, try `ibsmquery reload --dry-run`, and reload." },
	[FINDING_CONFIG_DIFFERS] = { "config-differs",
				     "Give the managers the same files, and reload each." },
	[FINDING_STANDBY_COPY] = { "standby-copy",
				   "See `ibsmquery events` there; only an ibsmd with the same sm-key keeps a copy." },
	[FINDING_HANDOVER] = { "handed-over",
			       "Run `ibsmquery handover --undo` when the work is done." },
	[FINDING_OVERLAP] = { "overlap",
			      "Nothing, unless those partitions are meant to keep hosts apart." },
	[FINDING_UNENFORCED] = { "unenforced",
				 "Configure [partition default]; if it is, the switch cannot enforce them." },
	[FINDING_REPLACED_MEMBER] = { "replaced-member",
				      "If the adapter was replaced, add the new one and remove the old GUID." },
	[FINDING_ABSENT_MEMBER] = { "absent-member", "Check the host, or remove the member." },
	[FINDING_PLANES] = { "planes", "Leave a fabric of planes to NVIDIA's manager." },
	[FINDING_VIRTUAL_FUNCTIONS] = { "virtual-functions",
					"ibsmd serves only the physical port; these need NVIDIA's manager." },
	[FINDING_ODD_RATE] = { "odd-rate", "If the adapter can do more, check its cable." },
	[FINDING_ODD_RAILS] = { "odd-rails", "Nothing, if it is meant to be that way." },
	[FINDING_ODD_UPLINKS] = { "odd-uplinks", "Nothing, if it is meant to be that way." },
	[FINDING_BAD_LID] = { "bad-lid", "Its manager had not set it up; look at the port." },
	[FINDING_LINK_LOSSES] = { "link-losses",
				  "Unless reboots or repairs explain it, check the cable." },
	[FINDING_CONGESTION] = { "congestion",
				 "`ibsmquery users LINK` says whose routes cross it." },
	[FINDING_SHARED_LINK] = { "shared-link",
				  "`ibsmquery job add` parts a job's flows where there is room." },
	[FINDING_FEW_ERRORS] = { "few-errors",
				 "Nothing, unless they grow; see `ibsmquery counters`." },
	[FINDING_DISCARDS] = { "discards", "Look for a stalled host with `ibsmquery counters`." },
	[FINDING_OLD_ERRORS] = { "old-errors",
				 "Nothing, unless they grow; see `ibsmquery counters`." },
	[FINDING_SATURATED] = { "saturated", "Clear it with `perfquery -R LID PORT`." },
	[FINDING_DRAINED] = { "drained",
			      "Run `ibsmquery undrain`, or `enable`, when the work is done." },
	[FINDING_ROUTES] = { "routes", "See `ibsmquery reroute --dry-run`." },
	[FINDING_NO_STANDBY] = { "no-standby", "Run ibsmd on a second host." },
};

void finding_add(struct findings *findings, enum finding_kind kind, const struct port *port,
		 uint64_t weight, const char *format, ...)
{
	char text[FINDING_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_clean(text, sizeof(text), text, sizeof(text));
	*APPEND(findings->list, findings->count) =
		(struct finding){ kind, port, weight, or_die(strdup(text)) };
	findings->faults += is_fault(kind);
}

static void check_copy(struct findings *findings, const json_t *manager)
{
	const char *name = text_in(manager, "name"), *copy = text_in(manager, "intent");

	if (json_is_true(json_object_get(manager, "handed_over")))
		finding_add(
			findings, FINDING_HANDOVER, NULL, 0,
			"the manager on %s has handed over, and takes over only if no other is left",
			name);
	if (json_is_true(json_object_get(manager, "self")) ||
	    !strcmp(text_in(manager, "state"), "master"))
		return;
	if (!strcmp(copy, "none") && !strcmp(text_in(manager, "state"), "standby"))
		finding_add(
			findings, FINDING_STANDBY_COPY, NULL, 0,
			"the standby on %s keeps no copy of the intent, so a takeover would lose drains and absent hosts' LIDs",
			name);
	else if (!strcmp(copy, "behind") || !strcmp(copy, "not stored"))
		finding_add(findings, FINDING_STANDBY_COPY, NULL, 0,
			    "the copy of the intent on %s is %s", name, copy);
}

static void check_configuration(struct findings *findings, const json_t *status)
{
	json_t *difference;
	size_t index;

	if (*text_in(status, "reload_error"))
		finding_add(findings, FINDING_BAD_CONFIG, NULL, 0,
			    "the last reload was refused: %s", text_in(status, "reload_error"));
	if (*text_in(status, "state_error"))
		finding_add(findings, FINDING_UNSTORED, NULL, 0,
			    "the state cannot be stored, so a restart would lose changes: %s",
			    text_in(status, "state_error"));
	if (json_is_true(json_object_get(status, "kept_partitions")))
		finding_add(
			findings, FINDING_KEPT_PARTITIONS, NULL, 0,
			"the partitions in force are an earlier master's, and not those of this manager's files");
	json_array_foreach(json_object_get(status, "config_differences"), index, difference)
		finding_add(findings, FINDING_CONFIG_DIFFERS, NULL, 0,
			    "the manager on %s has other %s settings than this one",
			    text_in(difference, "name"), text_in(difference, "section"));
}

static void check_routes(struct findings *findings, const json_t *status)
{
	const json_t *loss = json_object_get(status, "route_loss");
	const json_t *present = json_object_get(loss, "present"),
		     *fresh = json_object_get(loss, "fresh");

	if (loss)
		finding_add(
			findings, FINDING_ROUTES, NULL, 0,
			"a fresh plan would take shift_bw from %.3f to %.3f, random_bw from %.3f to %.3f and busiest_link from %.0f to %.0f%s",
			number_in(present, "shift_bw"), number_in(fresh, "shift_bw"),
			number_in(present, "random_bw"), number_in(fresh, "random_bw"),
			number_in(present, "busiest_link"), number_in(fresh, "busiest_link"),
			json_is_true(json_object_get(loss, "rebalancing"))
				? "; the routes are being moved"
				: "");
	else if (json_is_true(json_object_get(status, "reroute_would_help")))
		finding_add(findings, FINDING_ROUTES, NULL, 0,
			    "a fresh plan would probably carry more traffic");
}

static void check_managers(struct findings *findings, const struct subnet *subnet)
{
	const json_t *status = subnet->status, *managers = json_object_get(status, "managers");
	size_t masters = managers_in_state(subnet, "master");

	if (!masters)
		finding_add(findings, FINDING_MANAGER, NULL, 1, "%s",
			    subnet->fabric.local && subnet->fabric.local->peer
				    ? "no manager is master"
				    : "the manager's own port has no link");
	if (masters > 1)
		finding_add(findings, FINDING_MANAGER, NULL, 1, "%zu managers are master", masters);
	for (size_t i = 0; i < json_array_size(managers); i++) {
		const json_t *manager = json_array_get(managers, i);

		if (json_is_true(json_object_get(manager, "wrong_key")))
			finding_add(findings, FINDING_MANAGER, NULL, 0,
				    "the manager on %s has another SM_Key",
				    text_in(manager, "name"));
		check_copy(findings, manager);
	}
	check_configuration(findings, status);
	if (masters && !is_master(subnet))
		finding_add(findings, FINDING_OLD_VIEW, NULL, 0,
			    "this manager is not the master, so its view may be out of date");
	if (masters && !standby_count(subnet))
		finding_add(findings, FINDING_NO_STANDBY, NULL, 0, "there is no standby manager");
	check_routes(findings, status);
}

/* Another adapter has taken both its cable and its name in a server. */
static bool was_replaced(const struct node *node)
{
	return *server_name(node).text && name_is_ambiguous(node);
}

/* Hosts that went with their switch are counted in its finding, and get none of their own. */
static void check_departed(struct findings *findings, const struct node *node)
{
	const struct port *last_seen = NULL;
	unsigned int hosts = 0, cables = 0;

	FOR_EACH_CABLE_PORT(port, node) {
		const struct port *far = far_end(port);

		cables += far != NULL;
		hosts += far && is_host(far->node) && !far->node->present;
		last_seen = far && far->node->present ? far : last_seen;
	}
	if (is_switch(node) && hosts)
		finding_add(findings, FINDING_GONE_SWITCH, node->ports, hosts,
			    "switch %s is gone, and %u host%s with it", node_label(node).text,
			    hosts, plural(hosts));
	else if (is_switch(node))
		finding_add(findings, FINDING_GONE_SWITCH, node->ports, 0, "switch %s is gone",
			    node_label(node).text);
	else if (last_seen)
		finding_add(findings, FINDING_GONE_HOST, last_seen, 0, "%s is gone from %s",
			    node_label(node).text, port_label(last_seen).text);
	else if (!cables && !was_replaced(node))
		finding_add(findings, FINDING_GONE_HOST, node->ports, 0,
			    "%s (0x%016" PRIx64 ") is gone", node->name, node->guid);
}

static void check_cable(struct findings *findings, const struct port *port, double uptime)
{
	const struct port *far = far_end(port);
	struct label here = port_label(port), there = port_label(far);
	uint32_t losses = MAX(port->link_losses, far->link_losses);

	if (!far->node->present)
		return;
	if (!port->peer)
		finding_add(findings, FINDING_LOST_CABLE, port, 0,
			    "the cable from %s to %s has lost its link", here.text, there.text);
	if (port->held_down || far->held_down)
		finding_add(findings, FINDING_FLAPPING, port, losses,
			    "%s to %s is flapping%s (%u losses), and routes avoid it for now",
			    here.text, there.text, losses < MANY_LOSSES ? " or reports errors" : "",
			    losses);
	else if (losses >= MANY_LOSSES && !is_switch(far->node) &&
		 uptime < (double)port->flapping.lost_at[1] + FLAP_SECONDS)
		finding_add(findings, FINDING_FLAPPING, port, losses,
			    "%s to %s is flapping (%u losses)", here.text, there.text, losses);
	else if (losses >= MANY_LOSSES)
		finding_add(findings, FINDING_LINK_LOSSES, port, losses,
			    "%s to %s has lost its link %u times since the manager started",
			    here.text, there.text, losses);
}

static void check_vendor_state(struct findings *findings, const struct port *port)
{
	bool names_link = (port->vendor.marks & MARK_MANAGEMENT) && has_link(port) &&
			  (is_first_end(port) || !(port->peer->vendor.marks & MARK_MANAGEMENT));

	if (!port->number && port->node->vendor.adaptive_modes)
		finding_add(findings, FINDING_ADAPTIVE, port, 0, "%s",
			    adaptive_statement(port).text);
	if (names_link || (has_link(port) && (port->vendor.marks & MARK_MULTI_PLANE)))
		finding_add(findings, FINDING_PLANES, port, 0, "%s", plane_statement(port).text);
	if (has_virtual_functions(port))
		finding_add(findings, FINDING_VIRTUAL_FUNCTIONS, port,
			    port->vendor.virtual_ports->waiting, "%s",
			    virtual_ports_statement(port).text);
}

static void check_port(struct findings *findings, const struct port *port, double uptime)
{
	enum finding_kind kind = port->fault == FAULT_DUPLICATE_GUID ? FINDING_DUPLICATE_GUID
				 : port->fault == FAULT_UNRESPONSIVE_NEIGHBOUR
					 ? FINDING_UNRESPONSIVE
					 : FINDING_PORT_FAULT;

	if (port->fault)
		finding_add(findings, kind, port, 0, "%s %s", port_label(port).text,
			    port_fault_text(port->fault));
	if (far_end(port) && is_first_end(port))
		check_cable(findings, port, uptime);
	if (has_link(port) && port->counters)
		check_counters(findings, port);
	check_vendor_state(findings, port);
}

/* A capture in which no port has a LID is a plan, or of a fabric that had no manager. */
static void check_captured_lids(struct findings *findings, const struct fabric *fabric)
{
	bool managed = false;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_PORT(port, node)
			managed |= port->lid && port->lid == field(port->info, IB_PORT_LID_F);
	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_PORT(port, node) {
			unsigned int shown = field(port->info, IB_PORT_LID_F);

			if (managed && is_attached(port) && shown != port->lid)
				finding_add(findings, FINDING_BAD_LID, port, 0,
					    "%s%s%s shows LID %u, which is invalid or taken",
					    port_label(port).text, port->peer ? " at " : "",
					    port->peer ? port_label(port->peer).text : "", shown);
		}
	}
}

static void check_split(struct findings *findings, const struct fabric *fabric)
{
	bool *cut_off = cut_off_nodes(fabric);

	FOR_EACH_NODE(node, fabric)
		if (cut_off[node->index] && is_switch(node))
			finding_add(findings, FINDING_SPLIT, node->ports, 0,
				    "switch %s has no way to the rest of the fabric",
				    node_label(node).text);
	free(cut_off);
}

static int worst_first(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;

	if (x->kind != y->kind)
		return (int)x->kind - (int)y->kind;
	return x->weight != y->weight ? compare_u64(y->weight, x->weight)
				      : strverscmp(x->text, y->text);
}

void findings_sort(struct findings *findings)
{
	sort(findings->list, findings->count, sizeof(*findings->list), worst_first);
}

/* A standby reads no P_Keys. */
static void check_isolation(struct findings *findings, const struct subnet *subnet)
{
	struct isolation isolation;

	if (!subnet->policy.base || !is_master(subnet))
		return;
	isolation_examine(&isolation, subnet, NULL, findings);
	isolation_free(&isolation);
}

void findings_filter(struct findings *findings,
		     bool (*keeps)(const struct finding *finding, const void *context),
		     const void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->list[i];

		if (keeps(finding, context)) {
			findings->list[kept++] = *finding;
		} else {
			findings->faults -= is_fault(finding->kind);
			free(finding->text);
		}
	}
	findings->count = kept;
}

/* What is drained is being worked on, so its going down or its errors are no news. */
static bool is_unexpected(const struct finding *finding, const void *context)
{
	static const bool comes_with_work[FINDING_KINDS] = {
		[FINDING_GONE_SWITCH] = true, [FINDING_UNRESPONSIVE] = true,
		[FINDING_FLAPPING] = true,    [FINDING_LOST_CABLE] = true,
		[FINDING_GONE_HOST] = true,   [FINDING_ERRORS] = true,
		[FINDING_SLOW_LINK] = true,   [FINDING_MISCABLED] = true,
		[FINDING_UPLINKS] = true,     [FINDING_LINK_LOSSES] = true,
		[FINDING_FEW_ERRORS] = true,  [FINDING_DISCARDS] = true,
		[FINDING_ADAPTIVE] = true,
	};

	(void)context;
	return !finding->port || !comes_with_work[finding->kind] ||
	       !is_in_maintenance(finding->port);
}

void findings_collect(struct findings *findings, const struct subnet *subnet)
{
	double uptime = number_in(subnet->status, "uptime_s");

	*findings = (struct findings){ 0 };
	if (subnet->is_capture) {
		check_captured_lids(findings, &subnet->fabric);
		check_split(findings, &subnet->fabric);
	} else {
		check_managers(findings, subnet);
		check_isolation(findings, subnet);
	}
	FOR_EACH_NODE(node, &subnet->fabric) {
		if (!node->present) {
			check_departed(findings, node);
			continue;
		}
		if (node->unresponsive)
			finding_add(findings, FINDING_UNRESPONSIVE, node->ports, is_switch(node),
				    "%s has a link, but has stopped answering",
				    node_label(node).text);
		FOR_EACH_PORT(port, node)
			check_port(findings, port, uptime);
	}
	check_symmetry(findings, subnet);
	check_rails(findings, &subnet->fabric);
	check_groups(findings, subnet);
	check_cabling_plan(findings, subnet);
	findings_filter(findings, is_unexpected, NULL);
	check_drains(findings, subnet);
	findings_sort(findings);
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		free(findings->list[i].text);
	free(findings->list);
}
