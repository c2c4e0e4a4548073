/* What the parts of the model share. Numbers are the wire's, not taken from the product. */
#pragma once

#include <infiniband/umad_sa.h>
#include <stdlib.h>

#include "tests/model/model.h"

enum {
	CLASS_SMP = 0x01,
	CLASS_SA = 0x03,
	CLASS_COUNTERS = 0x04,
	CLASS_NVIDIA = 0x0a,
	CLASS_CONGESTION = 0x21,
	CLASS_DIRECTED = 0x81,
};

enum { STATUS_OK, STATUS_BUSY, STATUS_UNSUPPORTED = 0x0c, STATUS_INVALID = 0x1c };

/* Offsets into a MAD. */
enum { AT_HOPS = 7, AT_TID = 8, AT_KEY = 24, AT_RECORD = 56, AT_DATA = 64, AT_PATH = 128 };

enum { FIRST_MLID = 0xc000, MLIDS = 0x4000, NO_ROUTE = 255, KEPT_ANSWERS = 64 };

#define GSI_QKEY UINT32_C(0x80010000)

/* Set in the upper half of each TID that is not a manager's, and in the lower of Linux's own. */
#define TID_FLAG UINT32_C(0x80000000)

struct model_private {
	uint64_t random, order;
	struct model_timer **queue;
	size_t queued, queue_size;
	uint64_t stirred_at; /* when anything last changed */
	uint64_t training_until; /* when the last link that was restarted will be back */
	uint32_t serial, mark;
	unsigned int highest_lid;
	uint8_t numbers_used[(FIRST_MLID + MLIDS) /
			     8]; /* LIDs and MLIDs that were ever given out */
	struct model_mad *answers[KEPT_ANSWERS];
	size_t answer_count;
	char verdict[400];
};

enum { REQUEST_BUCKETS = 64, TALLIES = 64, MOST_MODEL_MANAGERS = 32 };

/* The requests of one class that wait for an answer, and those held back behind them. */
struct backlog {
	unsigned int outstanding, limit;
	struct pending *first, *last;
};

struct model_process {
	uint32_t life; /* tells one start from another, and is the upper half of its TIDs */
	uint32_t reign; /* likewise, one time as master from another */
	bool dry_run, minhop, master, computing, dying, stopping;
	bool compute_done, save_done, load_done, reviewing, review_done;
	uint64_t claims_void_until; /* another manager had the right to take over at this time */
	bool caught_unawares; /* since its round began, a link has brought another manager into
				 sight */
	bool says_up;
	uint64_t hidden_at[MOST_MODEL_MANAGERS]; /* when each other manager was last out of sight */
	uint64_t unwatched_at; /* when it last took over or came out of a stall */
	uint64_t misled_at; /* when a request of its own last crossed a cable that had moved */
	uint64_t planned_at; /* when it last began to compute routes */
	uint64_t started, port_free_at, busy_until;
	unsigned int restless; /* runs in a row that asked for another at once */
	struct model_timer wake, compute, computed, save, load, review;
	char *unsaved;
	size_t unsaved_size;
	struct model_mad *unread, *unread_last;
	struct pending *requests[REQUEST_BUCKETS];
	struct backlog smp_backlog, sa_backlog;
	struct tally {
		uint32_t kind;
		uint64_t count;
	} tallies[TALLIES];
};

#define EACH_PORT(each, of) \
	for (struct model_port *each = (of)->ports + ((of)->kind != MODEL_SWITCH); \
	     (each) <= (of)->ports + (of)->port_count; (each)++)

/* clock.c */
void *zeroed(size_t size);
void *resized(void *array, size_t size);

/* Makes room for one more element. */
void *extended(void *array, size_t count, size_t element_size);
void timer_set(struct model *model, struct model_timer *timer, uint64_t at);
void timer_clear(struct model *model, struct model_timer *timer);
void timers_free(struct model *model);
PRINTF_LIKE(2) void narrate(const struct model *model, const char *format, ...);

/* links.c */
void node_wipe(struct model_node *node);
void link_raise(struct model_port *port);
void link_restart(struct model_port *port);
bool link_carries_data(const struct model_port *port);
unsigned int link_speed(const struct model_port *port);
unsigned int link_lanes(const struct model_port *port);

/* Marks and lists the end ports that directed routes reach. Free the list. */
struct model_port **explore(struct model_port *from, bool skip_ailing, size_t *count);

/* Whether discovery finds it, with no ailing node on the way. */
bool is_within_sight(struct model_port *from, struct model_port *to);

/* wire.c */
struct model_mad *mad_create(size_t length);
struct model_mad *mad_copy(const struct model_mad *mad);
void mad_append(struct model_mad **first, struct model_mad **last, struct model_mad *mad);
void mads_free(struct model_mad *first);
void mad_arrive(struct model *model, void *subject);
int pkey_index(const struct model_port *port, uint16_t pkey);

/* Both take over the MAD. A send is false if it vanished with no event. */
bool wire_send(struct model_mad *mad, uint64_t delay);
void wire_answer(struct model_mad *mad, uint16_t status);

struct journey {
	uint16_t dlid, pkey;
	uint8_t sl;
	bool management; /* on VL15 */
	bool lossy; /* subject to the nodes' loss */
	unsigned int hops, mtu, gbps; /* found on the way */
	uint64_t changed_at; /* the last change to a table or link on the way */
};

/* Follows the forwarding tables, and returns the end port that takes the packet, or NULL. */
struct model_port *travel(struct model_port *from, struct journey *journey);

/* agent.c, port_info.c, tables.c and services.c: each returns a status, and answers in place. */
void agent_receive(struct model_mad *mad);
uint32_t capability_mask(const struct model_port *port);
uint16_t serve_port_info(struct model_mad *mad, bool set);
uint16_t serve_switch_info(struct model_mad *mad, bool set);
uint16_t serve_lft(struct model_mad *mad, bool set);
uint16_t serve_mft(struct model_mad *mad, bool set);
uint16_t serve_pkeys(struct model_mad *mad, bool set);
uint16_t serve_sl2vl(struct model_mad *mad, bool set);
uint16_t serve_arbitration(struct model_mad *mad, bool set);
uint16_t serve_counters(struct model_mad *mad, bool set);
uint16_t serve_congestion(struct model_mad *mad, bool set);
void congestion_free(struct model_port *port);

/* Notes that no timing excuses this request, and returns STATUS_INVALID. */
uint16_t refuse(const struct model_mad *mad, const char *why);

/* vendor.c */
bool is_vendor_request(const struct model_mad *mad);
void vendor_watch(const struct model_mad *mad);
uint16_t serve_vendor(struct model_mad *mad);
uint16_t serve_adaptive_lft(struct model_mad *mad, bool set);

/* traps.c */
enum model_trap {
	TRAP_LINK,
	TRAP_CAPABILITIES,
	TRAP_DESCRIPTION,
	TRAP_PRIORITY,
	TRAP_BAD_KEY,
};

void trap_raise(struct model_port *port, enum model_trap trap);
void trap_repress(const struct model_mad *mad);
void trap_note_delivery(const struct model_mad *mad);
void traps_forget(struct model_port *port);

/* kernel.c */
bool kernel_send(void *context, const struct packet *packet, int timeout_ms, int retries);
void kernel_submit(struct model_manager *manager, struct model_mad *mad, int timeout_ms,
		   int retries);
void kernel_receive(struct model_mad *mad);
void kernel_describe(const struct model_mad *mad, struct packet *packet);
void kernel_close(struct model_manager *manager);

/* process.c */
struct model_manager *process_open(struct model_port *port);
void process_deliver(struct model_manager *manager, struct model_mad *mad);
void process_note_role(struct model_manager *manager, bool master);
bool process_is_busy(const struct model_manager *manager);
void process_free(struct model_manager *manager);

/* rival.c */
void rival_receive(struct model_manager *manager, struct model_mad *mad);
bool rival_is_busy(const struct model_manager *manager);
void rival_free(struct model_manager *manager);

/* host.c and client.c */
void host_restart(struct model_port *port);
void host_receive(const struct model_mad *mad);
void client_send(struct model_mad *mad, uint32_t tid);
void client_receive(struct model_mad *mad);

/* roster.c */
struct roster {
	struct roster_entry {
		uint8_t mgid[16], port_guid[8];
	} * entries; /* the caller frees them */
	size_t count;
};

struct roster roster_read(const struct model_manager *master);
bool roster_has(const struct roster *roster, const uint8_t *mgid, const struct model_port *port);

/* excuses.c */
void note_unheard(struct model_node *node, struct model_manager *asker);
bool was_lately_mute(const struct model_node *node);
bool cable_may_mislead(const struct model_port *port, const struct model_manager *manager);
bool got_stray_request(const struct model_node *node);
bool was_lately_misled(const struct model_manager *manager);
void note_answer_read(struct model_manager *manager, const struct model_mad *mad);
bool state_is_known(const struct model_port *port, const struct model_manager *manager);
void note_lid_known(struct model_port *port, const struct model_manager *manager);
bool lid_is_known(const struct model_port *port, const struct model_manager *manager);
void note_start(const struct model_manager *manager, const struct stored *stored);
void note_log_line(const struct model_manager *manager, const struct event *event);
bool refusal_is_excused(const struct model_port *from, const struct model_port *to);
bool path_may_be_outdated(const struct model *model, const struct journey *journey);
bool drop_is_excused(const struct model_node *sw, unsigned int number,
		     const struct model_manager *manager);
void note_who_is_hidden(struct model *model);
bool was_lately_hidden(const struct model_manager *other, const struct model_manager *from);

/* watch.c */
PRINTF_LIKE(3) void violate(struct model *model, enum model_rule rule, const char *format, ...);
void watch_takeover(struct model_manager *manager);
void watch_joining(struct model_port *port);
void watch_writer(struct model_manager *manager, const struct model_mad *mad);
void watch_route(struct model_node *sw, unsigned int lid);
bool route_works(const struct model_node *sw, unsigned int lid);

/* Call after a write by that manager, for each LID whose route worked before it. */
void watch_kept_route(const struct model_node *sw, unsigned int lid,
		      const struct model_manager *manager);
void watch_up(const struct model_manager *manager);
void watch_branch(struct model_port *port, unsigned int mlid);
void watch_new_link(struct model_port *port);

/* The switch to which that port carries data, or NULL. */
struct model_node *next_switch(const struct model_node *sw, unsigned int number);

static inline struct model *model_of(const struct model_port *port)
{
	return port->node->model;
}

static inline bool on_switch(const struct model_port *port)
{
	return port->node->kind == MODEL_SWITCH;
}

static inline bool is_external(const struct model_port *port)
{
	return on_switch(port) && port->number != 0;
}

static inline bool is_base_port0(const struct model_port *port)
{
	return on_switch(port) && port->number == 0 && !port->node->enhanced_port0;
}

/* The port that holds this one's LID and keys. */
static inline struct model_port *addressed(const struct model_port *port)
{
	return &port->node->ports[on_switch(port) ? 0 : port->number];
}

static inline bool has_link(const struct model_port *port)
{
	return port->peer && port->state > PORT_DOWN;
}

static inline bool owns_lid(const struct model_port *port, unsigned int lid)
{
	return port->set.lid &&
	       lid >> port->set.lmc == (unsigned int)port->set.lid >> port->set.lmc;
}

static inline bool is_smp(const struct model_mad *mad)
{
	return (mad_class(mad) & 0x7f) == CLASS_SMP;
}

static inline bool is_response(const struct model_mad *mad)
{
	return mad_method(mad) & 0x80;
}

static inline bool is_used(const struct model *model, unsigned int lid)
{
	return model->own->numbers_used[lid / 8] >> lid % 8 & 1;
}

static inline void note_used(struct model *model, unsigned int lid)
{
	model->own->numbers_used[lid / 8] |= 1 << lid % 8;
	if (lid < FIRST_MLID && lid > model->own->highest_lid)
		model->own->highest_lid = lid;
}

static inline void stir(struct model *model)
{
	model->own->stirred_at = model->now;
}

static inline unsigned int lower(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

static inline uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* A port starts out with all the VLs that it has. */
static inline unsigned int operational_vls(const struct model_port *port)
{
	return port->set.vls ? port->set.vls : port->vl_cap;
}

static inline bool is_ailing(const struct model_node *node)
{
	return node->mute || node->excused;
}

static inline void put_gid(uint8_t *gid, const struct model_port *port)
{
	put_be(gid, 8, port->set.prefix);
	put_be(gid + 8, 8, port->guid);
}
