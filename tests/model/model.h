/*
 * A fabric in simulated time that is as strict as hardware. It drives real managers through
 * sm/sweep/sm.h, and judges them with code of its own. One seed always gives one history.
 *
 *	struct model *model = model_create(1);
 *	model_tree(model, 4, 2, 3);
 *	model_hosts_on(model);
 *	struct model_manager *manager = model_start(model->hosts[0], NULL);
 *	assert_settles(model);
 *	model_cut(model_port(model, "leaf1", 4));
 *	assert_settles(model);
 *	model_destroy(model);
 *
 * MODEL_VERBOSE=1 in the environment prints logs and faults; 2 prints every MAD too.
 */
#pragma once

#include "sm/sweep/sm.h"
#include "tests/model/devices.h"

/* What a manager must never be seen to do. */
enum model_rule {
	RULE_SECOND_WRITER, /* a Set to a node that another live master looks after */
	RULE_WRITERS_MET, /* the same, in a round that began while the two could not reach each
			     other */
	RULE_LINK_BOUNCED, /* an Active link whose ends agreed was reset or changed */
	RULE_LID_MOVED, /* while it was in use, though no other port had it */
	RULE_LID_FORGOTTEN, /* a port that was reset or down got another LID than before */
	RULE_PKEY_MOVED, /* on a running host, other than to or from index 0 */
	RULE_FALSE_UP, /* "up", though it was shown a cable with two fit ends that is not Active */
	RULE_FORWARDING_LOOP, /* after any single write */
	RULE_MULTICAST_CYCLE, /* likewise */
	RULE_ROUTE_DROPPED, /* a write broke a route that worked */
	RULE_TRAP_UNREPRESSED,
	RULE_BAD_REQUEST, /* hardware or the kernel refuses it, whatever the timing */
	RULE_BAD_REPLY, /* its TID, address, length or contents make it useless to the asker */
	RULE_BAD_PATH, /* a PathRecord that the route does not bear out */
	RULE_HOST_REFUSED, /* an error for a fair request, which Linux takes as final */
	RULE_DRY_RUN_WROTE,
	RULE_KERNEL_BACKLOG, /* more requests await an answer than Linux sends without delay */
	RULE_BAD_CALL, /* against sm.h: two jobs at once, or a loop that never rests */
	RULE_COUNT,
};

enum model_fate {
	FATE_DELIVER,
	FATE_LOSE,
	FATE_DELAY, /* a request by up to 20 ms, a reply or trap by up to 600 */
	FATE_DOUBLE,
	FATE_BUSY, /* requests to a device */
	FATE_WRONG, /* a device's reply comes with another attribute or modifier */
	FATE_VANISH, /* a manager's request fails with no event, not even a timeout */
	FATE_FEIGN, /* a Set is acknowledged but not applied, which no real device does */
	FATE_COUNT,
};

struct model {
	uint64_t now;
	struct model_node **nodes, **switches;
	struct model_port **hosts; /* the first port of each adapter */
	struct model_manager **managers;
	size_t node_count, switch_count, host_count, manager_count;

	/* Parameters; times are in microseconds. */
	uint64_t hop_time; /* 1 */
	uint64_t send_time; /* between two MADs from one manager; 2 */
	uint64_t relay_time; /* for a switch to pass on a directed SMP; 1 */
	uint64_t agent_time; /* for a device to answer; 20 */
	unsigned int queue_depth; /* SMPs that wait for either, beyond which they vanish; 4 */
	uint64_t train_time; /* from a reset to Init; 4 s */
	uint64_t compute_time, save_time; /* 2000 and 3000; the second is for reading files too */
	bool charge_processor; /* managers' real processor time passes in the model too */
	unsigned int noise[FATE_COUNT]; /* per thousand MADs */
	unsigned int host_paths; /* that a host asks for after each broadcast join; 2 */
	int verbose;

	/* Sees each MAD that has a route, and may change it or the fabric, but not a manager. */
	enum model_fate (*meddle)(struct model *model, struct model_mad *mad);
	void *context;

	/* See each turn of a manager's loop, once it is over, and each line of its log. */
	void (*after_turn)(struct model_manager *manager);
	void (*read_line)(struct model_manager *manager, const struct event *event);

	uint64_t mads, overflows; /* put on the wire, and lost to a full queue */
	uint64_t last_set_at;
	uint64_t digest; /* of every MAD that a manager has sent, and when */
	unsigned int tolerated; /* 1 << rule, for each that model_verify is to overlook */
	struct model_violation {
		unsigned int count;
		char first[240];
	} violations[RULE_COUNT];

	struct model_private *own;
};

/* A manager's place on one port. It outlives the process, as its state file does. */
struct model_manager {
	struct model_port *port;
	unsigned int index; /* in the model's list */
	struct sm *sm; /* NULL unless ibsm runs here; call model_wake after a command */
	struct model_rival *rival; /* NULL unless the scripted manager does */
	bool stalled;

	char *state; /* the file; tests may damage it */
	size_t state_size;
	bool state_refused; /* at the last start */
	const char *disk_failure; /* makes saves fail */
	struct config *(*read_config)(
		struct model_manager *manager); /* at a reload; may give NULL */
	const char *config_messages;
	uint64_t crash_after; /* it is killed once it has sent this many more MADs; 0 is never */
	uint64_t crash_at_save; /* likewise when this many more have reached the disk, before it
				   knows */

	/* Since model_mark. */
	struct event *log;
	size_t log_count;
	uint64_t wakeups, saves;
	uint64_t processor_time, longest_hold; /* real microseconds; needs charge_processor */

	struct model_process *own;
};

/* The Linux stack on one port. */
struct model_host {
	struct model_membership {
		uint8_t mgid[16];
		uint8_t join_state;
		bool leaving;
		uint16_t mlid; /* 0 until joined */
		uint16_t refusal; /* the status, which is final */
		uint8_t record[56];
		uint32_t granted_by, granted_in; /* the model's own, as is `query` */
		struct model_query {
			uint64_t due;
			uint32_t tid, tries;
		} query;
	} * groups; /* the first is the broadcast group of the partition at index 0 */
	size_t group_count;
	uint64_t prefix; /* of its GID, which it reads only when it starts again */
	unsigned int paths_wanted, paths_resolved;
	unsigned int joins, refusals, timeouts;
	uint8_t last_path[64];

	/* The model's own. */
	struct model_timer timer;
	struct model_query class_query, path_query;
	struct model_port *path_target;
};

struct model *model_create(uint64_t seed);
void model_destroy(struct model *model);
uint32_t model_random(struct model *model, uint32_t below);

/* Building. Later nodes have higher GUIDs. Every generated switch has two ports to spare. */

PRINTF_LIKE(4)
struct model_node *model_add(struct model *model, enum model_kind kind, unsigned int ports,
			     const char *name, ...);
void model_connect(struct model_port *a, struct model_port *b);

/* Cables the first free port of each, and returns a's. */
struct model_port *model_link(struct model_node *a, struct model_node *b);

/* Adds "hostN" at the first free port, and returns the host's port. */
struct model_port *model_add_host(struct model_node *sw);

void model_pair(struct model *model);

/* "leafN" has its hosts from port 1, then one cable to each "spineN". */
void model_tree(struct model *model, int leaves, int spines, int hosts_per_leaf);

/* Pods of such trees, with each spine cabled to `uplinks` switches "coreN". */
void model_tree3(struct model *model, int pods, int leaves, int spines, int hosts_per_leaf,
		 int uplinks);

/* Both name their switches "switchN". */
void model_ring(struct model *model, int switches, int hosts_per_switch);
void model_graph(struct model *model, int switches, int extra_cables, int hosts);

/* Both abort if there is none. */
struct model_node *model_node(const struct model *model, const char *name);
struct model_port *model_port(const struct model *model, const char *name, unsigned int number);

/* Managers. */

/* Takes over `config`; NULL means the defaults. A later start on that port finds its state. */
struct model_manager *model_start(struct model_port *port, struct config *config);

/* The defaults, with that priority. */
struct config *model_priority(uint8_t priority);

/*
 * Starts a scripted manager with OpenSM's manners. As master it sets the fabric up at a stroke,
 * with shortest paths and P_Key enforcement, and serves no SA.
 */
struct model_manager *model_start_rival(struct model_port *port, uint8_t priority, uint64_t sm_key);

struct model_manners {
	uint8_t priority;
	uint64_t sm_key; /* 0 accepts any other */
	uint64_t m_key; /* it sends and sets this one, and passes over ports that have another */
	bool hides_sm_key; /* as OpenSM 3.3.20: it shows and sends 0, and accepts 0 from others */
	uint8_t max_vls; /* a code, as max_op_vls; it restarts host links that differ; 0 is none */
};

/* The same, with a choice of manners. Each link that it restarts is RULE_LINK_BOUNCED. */
struct model_manager *model_start_rival_as(struct model_port *port, struct model_manners manners);

void model_kill(struct model_manager *manager);

/* Runs the model until the manager has stopped cleanly; false if it takes over a minute. */
bool model_stop(struct model_manager *manager);
void model_stall(struct model_manager *manager, bool stalled);
void model_wake(struct model_manager *manager);
void model_reconfigure(struct model_manager *manager, struct config *config);
bool model_is_running(const struct model_manager *manager);
bool model_is_master(const struct model_manager *manager);

/* Forgets the manager's log and counts. */
void model_mark(struct model_manager *manager);

/* How many lines contain that text. */
size_t model_logged(const struct model_manager *manager, const char *text);

/* How many MADs it has sent; 0 matches anything, and class 1 includes directed SMPs. */
uint64_t model_sent(const struct model_manager *manager, uint8_t mgmt_class, uint8_t method,
		    uint16_t attribute);

/* Time. */

void model_run(struct model *model, uint64_t duration);

/* Runs up to the next event; false if there is none by then. */
bool model_step(struct model *model, uint64_t until);

/*
 * Runs until no manager is busy, no link trains and nothing has changed for 1.5 s; false after two
 * minutes.
 */
bool model_settle(struct model *model);

/* Settles until model_verify passes or the time is up, and returns its last verdict. */
const char *model_converge(struct model *model, uint64_t limit);

void model_after(struct model *model, uint64_t delay, void (*action)(struct model *, void *),
		 void *subject);

/* Faults; see also the fields of a node, `noise` and `meddle`. */

void model_cut(struct model_port *port);
void model_mend(struct model_port *port);

/* Takes the cable away, so that both ports can be connected elsewhere. */
void model_unplug(struct model_port *port);

/* Switching off kills the node's managers and wipes it. */
void model_power(struct model_node *node, bool on);

/* Wipes it and retrains its links. A manager on it lives on. */
void model_reset(struct model_node *node);

/* Fills a switch with the tables, tops and P_Key enforcement of some other fabric. */
void model_make_stale(struct model_node *sw);

/* Changes its description, and raises trap 144. */
void model_rename(struct model_node *node, const char *name);

/* Sends one trap about that port, whatever others wait to be repressed. */
void model_trap(struct model_port *port, uint16_t number);

/* Hosts. */

void model_host_on(struct model_port *port);
void model_hosts_on(struct model *model);

/* As IPoIB does: after the broadcast join, with its parameters, and again when told to. */
void model_join(struct model_port *port, const uint8_t *mgid, uint8_t join_state);
void model_leave(struct model_port *port, const uint8_t *mgid);
const struct model_membership *model_membership(const struct model_port *port, const uint8_t *mgid);

/* Asks for the path to `target` as IPoIB does; the answer goes to host->last_path. */
void model_resolve(struct model_port *port, struct model_port *target);

/* Raw MADs. Change a request as you like before it is sent; its TID is filled in then. */

/* To the port's SM LID, in the default partition. `length` may exceed MAD_SIZE. */
struct model_mad *model_request(struct model_port *from, uint8_t mgmt_class, uint8_t method,
				uint16_t attribute, size_t length);
struct model_mad *model_sa_request(struct model_port *from, uint8_t method, uint16_t attribute,
				   uint64_t mask, const void *record, size_t size);

/* Gives a directed SMP a shortest route to that end port; false if there is none. */
bool model_aim(struct model_mad *mad, struct model_port *target);

/* Takes over the request. */
void model_send(struct model_mad *mad);

/* The oldest answer or Report (which was acknowledged), or NULL. The last 64 stay valid. */
const struct model_mad *model_receive(struct model_port *port);

/* Sends it once, and runs until its answer comes; NULL after a second of silence. */
const struct model_mad *model_ask(struct model_mad *mad);

/* Verdicts. */

/*
 * NULL if no rule was broken and all is well wherever a manager runs: one master, every port
 * Active with agreeing MTU and VLs, unique LIDs, every pair reachable, no credit loop (unless
 * routing is minhop), and every host's groups joined and whole. Otherwise the first fault.
 */
const char *model_verify(struct model *model);

/* The first rule that was broken and is not tolerated, or NULL. */
const char *model_broken_rule(struct model *model);

/* Whether a data packet with that P_Key gets from one end port to the other on SL 0. */
bool model_reaches(struct model_port *from, struct model_port *to, uint16_t pkey);

/* How many copies `to` gets of a packet that `from` sends to that MLID. */
unsigned int model_copies(struct model_port *from, uint16_t mlid, struct model_port *to);

/* How many hosts are routed out of that switch port. */
unsigned int model_load(const struct model_port *port);

/* A digest of every switch's routes to the LIDs that hosts hold. */
uint64_t model_routes_digest(const struct model *model);

/* For cmocka. */
#define assert_converges(model, limit) \
	do { \
		const char *verdict_ = model_converge(model, limit); \
		if (verdict_) \
			fail_msg("%s", verdict_); \
	} while (0)

#define assert_settles(model) assert_converges(model, 0)
