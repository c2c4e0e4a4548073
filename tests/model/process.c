/* A manager as a process: its loop, its jobs, its state file and its log. */
#include <time.h>

#include "tests/model/private.h"

#define WALL_CLOCK_OFFSET (1700000000 * SECONDS)

enum { READS_PER_RUN = 4096, RESTLESS_LIMIT = 200000 };

static uint64_t processor_now(const struct model *model)
{
	struct timespec time = { 0 };

	if (model->charge_processor)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * SECONDS + time.tv_nsec / 1000;
}

static void wake_at(struct model_manager *manager, uint64_t time)
{
	struct model_process *own = manager->own;

	time = later(time, own->busy_until);
	if (manager->sm && !manager->stalled && (!own->wake.place || time < own->wake.at))
		timer_set(model_of(manager->port), &own->wake, time);
}

void model_wake(struct model_manager *manager)
{
	wake_at(manager, 0);
}

static void take_log(void *context, const struct event *event)
{
	struct model_manager *manager = context;

	manager->log = extended(manager->log, manager->log_count, sizeof(*event));
	manager->log[manager->log_count++] = *event;
	note_log_line(manager, event);
	if (model_of(manager->port)->read_line)
		model_of(manager->port)->read_line(manager, event);
	narrate(model_of(manager->port), "%s: %s", manager->port->node->name, event->text);
	stir(model_of(manager->port));
}

/* The work is done as late as it could be, unless its true length is wanted. */
static void begin_compute(void *context)
{
	struct model_manager *manager = context;
	struct model *model = model_of(manager->port);

	if (manager->own->computing)
		violate(model, RULE_BAD_CALL, "two computations at once");
	manager->own->computing = true;
	manager->own->planned_at = model->now;
	timer_set(model, &manager->own->compute,
		  model->now + (model->charge_processor ? 0 : model->compute_time));
}

static void end_compute(struct model *model, void *subject)
{
	struct model_manager *manager = subject;

	(void)model;
	manager->own->compute_done = true;
	model_wake(manager);
}

static void compute(struct model *model, void *subject)
{
	struct model_manager *manager = subject;
	uint64_t began = processor_now(model);

	sm_compute(manager->sm);
	uint64_t spent = processor_now(model) - began;

	manager->processor_time += spent;
	timer_set(model, &manager->own->computed, model->now + spent);
}

/* It has a thread of its own, so its processor time is nobody's delay. */
static void begin_review(void *context)
{
	struct model_manager *manager = context;
	struct model *model = model_of(manager->port);

	if (manager->own->reviewing)
		violate(model, RULE_BAD_CALL, "two reviews at once");
	manager->own->reviewing = true;
	timer_set(model, &manager->own->review, model->now + 10 * model->compute_time);
}

static void review(struct model *model, void *subject)
{
	struct model_manager *manager = subject;

	(void)model;
	sm_review(manager->sm);
	manager->own->review_done = true;
	model_wake(manager);
}

static void begin_save(void *context, char *bytes, size_t size)
{
	struct model_manager *manager = context;
	struct model *model = model_of(manager->port);

	if (manager->own->unsaved || manager->own->save_done)
		violate(model, RULE_BAD_CALL, "two saves at once");
	if (manager->own->dry_run)
		violate(model, RULE_DRY_RUN_WROTE, "a dry run saved its state");
	free(manager->own->unsaved);
	manager->own->unsaved = bytes;
	manager->own->unsaved_size = size;
	timer_set(model, &manager->own->save, model->now + model->save_time);
}

static void save(struct model *model, void *subject)
{
	struct model_manager *manager = subject;
	struct model_process *own = manager->own;

	(void)model;
	if (manager->disk_failure) {
		free(own->unsaved);
	} else {
		free(manager->state);
		manager->state = own->unsaved;
		manager->state_size = own->unsaved_size;
	}
	manager->saves++;
	if (manager->crash_at_save && !--manager->crash_at_save) {
		own->unsaved = NULL;
		model_kill(manager);
		return;
	}
	own->unsaved = NULL;
	own->save_done = true;
	model_wake(manager);
}

static void begin_load(void *context)
{
	struct model_manager *manager = context;
	struct model *model = model_of(manager->port);

	if (manager->own->load.place || manager->own->load_done)
		violate(model, RULE_BAD_CALL, "two readings of the configuration at once");
	timer_set(model, &manager->own->load, model->now + model->save_time);
}

static void end_load(struct model *model, void *subject)
{
	struct model_manager *manager = subject;

	(void)model;
	manager->own->load_done = true;
	model_wake(manager);
}

static void read_packets(struct model_manager *manager, uint64_t now)
{
	struct model_process *own = manager->own;

	for (int i = 0; i < READS_PER_RUN && own->unread; i++) {
		struct model_mad *mad = own->unread;
		struct packet packet;

		own->unread = mad->next;
		if (own->master && !mad->undelivered && mad_method(mad) == UMAD_METHOD_TRAP)
			trap_note_delivery(mad);
		note_answer_read(manager, mad);
		kernel_describe(mad, &packet);
		sm_receive(manager->sm, &packet, now);
		free(mad);
	}
}

static uint64_t turn_loop(struct model_manager *manager, uint64_t now)
{
	struct model_process *own = manager->own;

	if (own->compute_done) {
		own->compute_done = own->computing = false;
		sm_computed(manager->sm);
	}
	if (own->review_done) {
		own->review_done = own->reviewing = false;
		sm_reviewed(manager->sm);
	}
	if (own->save_done) {
		own->save_done = false;
		sm_saved(manager->sm, manager->disk_failure);
	}
	if (own->load_done) {
		struct config *config = manager->read_config ? manager->read_config(manager) : NULL;

		own->load_done = false;
		own->minhop |= config && config->routing == ROUTE_MINHOP;
		sm_loaded(manager->sm, config,
			  manager->config_messages ? manager->config_messages : "");
	}
	read_packets(manager, now);
	return sm_run(manager->sm, now);
}

static void wake(struct model *model, void *subject)
{
	struct model_manager *manager = subject;
	struct model_process *own = manager->own;
	uint64_t began = processor_now(model);
	uint64_t next = turn_loop(manager, model->now);
	uint64_t spent = processor_now(model) - began;
	enum condition condition = sm_condition(manager->sm);

	own->caught_unawares &= condition == CONDITION_SWEEPING;
	if (condition == CONDITION_UP && !own->says_up)
		watch_up(manager);
	own->says_up = condition == CONDITION_UP;
	manager->wakeups++;
	manager->processor_time += spent;
	manager->longest_hold = later(manager->longest_hold, spent);
	own->busy_until = model->now + later(spent, 1);
	own->restless = next <= model->now ? own->restless + 1 : 0;
	if (own->restless == RESTLESS_LIMIT) {
		violate(model, RULE_BAD_CALL, "the loop spins without sending anything");
		own->dying = true;
	}
	process_note_role(manager, condition == CONDITION_SWEEPING || condition == CONDITION_UP ||
					   condition == CONDITION_DEGRADED);
	if (model->after_turn && !own->dying)
		model->after_turn(manager);
	if (own->dying || (own->stopping && sm_has_stopped(manager->sm)))
		model_kill(manager);
	else
		wake_at(manager, own->unread ? 0 : next);
}

void process_deliver(struct model_manager *manager, struct model_mad *mad)
{
	if (manager->rival) {
		rival_receive(manager, mad);
		return;
	}
	mad_append(&manager->own->unread, &manager->own->unread_last, mad);
	model_wake(manager);
}

void process_note_role(struct model_manager *manager, bool master)
{
	master = master && !manager->own->dry_run;
	if (master == manager->own->master)
		return;
	manager->own->master = master;
	stir(model_of(manager->port));
	if (!master)
		return;
	manager->own->reign = ++model_of(manager->port)->own->serial;
	manager->own->unwatched_at = model_of(manager->port)->now;
	watch_takeover(manager);
}

bool process_is_busy(const struct model_manager *manager)
{
	if (manager->rival)
		return rival_is_busy(manager);
	if (!manager->sm || manager->stalled)
		return false;
	enum condition condition = sm_condition(manager->sm);

	return condition == CONDITION_DISCOVERING || condition == CONDITION_SWEEPING ||
	       manager->own->computing || manager->own->reviewing || manager->own->unsaved;
}

struct model_manager *process_open(struct model_port *port)
{
	struct model *model = model_of(port);
	struct model_manager *manager = port->manager;

	if (is_external(port) ||
	    (manager ? model_is_running(manager) : model->manager_count == MOST_MODEL_MANAGERS))
		abort();
	if (!manager) {
		manager = port->manager = zeroed(sizeof(*manager));
		manager->port = port;
		manager->index = model->manager_count;
		manager->own = zeroed(sizeof(*manager->own));
		model->managers = extended(model->managers, model->manager_count, sizeof(manager));
		model->managers[model->manager_count++] = manager;
	}
	model_mark(manager);
	*manager->own = (struct model_process){
		.life = ++model->own->serial,
		.started = model->now,
		.claims_void_until = model->now,
		.smp_backlog.limit = 128,
		.sa_backlog.limit = 16,
		.wake = { .fire = wake, .subject = manager },
		.compute = { .fire = compute, .subject = manager },
		.computed = { .fire = end_compute, .subject = manager },
		.save = { .fire = save, .subject = manager },
		.review = { .fire = review, .subject = manager },
		.load = { .fire = end_load, .subject = manager },
	};
	narrate(model, "* a manager starts on %s", port->node->name);
	stir(model);
	return manager;
}

struct config *model_priority(uint8_t priority)
{
	struct config *config = config_create();

	config->priority = priority;
	return config;
}

struct model_manager *model_start(struct model_port *port, struct config *config)
{
	struct model_manager *manager = process_open(port);
	struct sm_platform host = { manager,    WALL_CLOCK_OFFSET, kernel_send,
				    take_log,   begin_compute,     begin_save,
				    port->guid, begin_load,        begin_review };
	struct stored stored;
	struct problem problem;

	if (!config)
		config = config_create();
	manager->own->dry_run = config->dry_run;
	manager->own->minhop = config->routing == ROUTE_MINHOP;
	if (manager->state)
		manager->state_refused = !stored_decode(&stored, "state", manager->state,
							manager->state_size, &problem);
	else
		stored_init(&stored);
	note_start(manager, &stored);
	if (!config->dry_run)
		trap_raise(port, TRAP_CAPABILITIES);
	manager->sm = sm_create(&host, config, &stored, model_of(port)->now);
	model_wake(manager);
	return manager;
}

void model_reconfigure(struct model_manager *manager, struct config *config)
{
	manager->own->minhop |= config->routing == ROUTE_MINHOP;
	sm_reconfigure(manager->sm, config);
	model_wake(manager);
}

void model_kill(struct model_manager *manager)
{
	struct model *model = model_of(manager->port);
	struct model_process *own = manager->own;

	if (!model_is_running(manager))
		return;
	narrate(model, "* the manager on %s ends", manager->port->node->name);
	if (manager->sm)
		sm_destroy(manager->sm);
	rival_free(manager);
	kernel_close(manager);
	timer_clear(model, &own->wake);
	timer_clear(model, &own->compute);
	timer_clear(model, &own->computed);
	timer_clear(model, &own->review);
	timer_clear(model, &own->save);
	timer_clear(model, &own->load);
	mads_free(own->unread);
	free(own->unsaved);
	manager->sm = NULL;
	manager->stalled = own->master = false;
	if (!own->dry_run)
		trap_raise(manager->port, TRAP_CAPABILITIES);
	stir(model);
}

bool model_stop(struct model_manager *manager)
{
	struct model *model = model_of(manager->port);
	uint64_t limit = model->now + 60 * SECONDS;

	narrate(model, "* the manager on %s is told to stop", manager->port->node->name);
	manager->own->stopping = true;
	sm_stop(manager->sm);
	model_wake(manager);
	while (manager->sm && model_step(model, limit))
		continue;
	return !manager->sm;
}

void model_stall(struct model_manager *manager, bool stalled)
{
	struct model *model = model_of(manager->port);

	narrate(model, "* the manager on %s %s", manager->port->node->name,
		stalled ? "stalls" : "goes on");
	manager->stalled = stalled;
	manager->own->unwatched_at = model->now;
	timer_clear(model, &manager->own->wake);
	model_wake(manager);
}

bool model_is_running(const struct model_manager *manager)
{
	return manager->sm || manager->rival;
}

bool model_is_master(const struct model_manager *manager)
{
	return manager->own->master;
}

void model_mark(struct model_manager *manager)
{
	free(manager->log);
	manager->log = NULL;
	manager->log_count = 0;
	manager->wakeups = manager->saves = manager->processor_time = manager->longest_hold = 0;
	memset(manager->own->tallies, 0, sizeof(manager->own->tallies));
}

size_t model_logged(const struct model_manager *manager, const char *text)
{
	size_t count = 0;

	for (size_t i = 0; i < manager->log_count; i++)
		count += strstr(manager->log[i].text, text) != NULL;
	return count;
}

void process_free(struct model_manager *manager)
{
	model_kill(manager);
	manager->port->manager = NULL;
	free(manager->log);
	free(manager->state);
	free(manager->own);
	free(manager);
}
