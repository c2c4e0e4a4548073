/*
 * ibsmd: the thin daemon around the manager. It owns the port, the clock, the files and the loop.
 */
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "sm/daemon/inbox.h"
#include "sm/daemon/job.h"
#include "sm/daemon/loader.h"
#include "sm/daemon/log.h"
#include "sm/daemon/notify.h"
#include "sm/daemon/own_port.h"
#include "sm/daemon/socket.h"
#include "sm/daemon/storage.h"

enum { EXIT_WRONG_CALL = 2, RUNNING = -1, CHOOSE_PORT_AGAIN = -2 };

/* A single send may be refused, but not all of several for this long, unless the device is dead. */
#define DEAD_DEVICE_TIME (5 * SECONDS)

/* For the port alone, before signals, jobs and the socket are looked at. */
#define LONGEST_TURN MILLISECONDS

struct daemon {
	int argc;
	char **argv;
	struct ev_loop *loop;
	struct own_port port;
	struct inbox *inbox;
	struct sm *sm;
	struct control_socket *control;
	struct log log;
	int outcome; /* the exit status once the manager has stopped, or one of the two above */

	ev_prepare before_sleep;
	ev_timer deadline, second, watchdog;
	ev_idle busy;
	ev_signal signals[3];
	struct job routing, reviewing;
	struct storage storage;
	struct loader loader;
	uint64_t command_progress; /* when the waiting clients were last woken */

	uint64_t sends_failing_since;
	bool device_is_dead;
	char status[256];
};

static uint64_t clock_us(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECONDS + time.tv_nsec / 1000;
}

/* Unlike CLOCK_MONOTONIC it counts a suspend, which the other managers see as a stall. */
static uint64_t now(void)
{
	return clock_us(CLOCK_BOOTTIME);
}

static void log_event(void *context, const struct event *event)
{
	struct daemon *daemon = context;

	log_line(&daemon->log, event->severity, event->text);
	control_socket_wake(daemon->control);
}

static void stop(struct daemon *daemon, int outcome)
{
	if (daemon->outcome == RUNNING || daemon->outcome == CHOOSE_PORT_AGAIN)
		daemon->outcome = outcome;
	if (outcome != CHOOSE_PORT_AGAIN)
		notify("STOPPING=1");
	sm_stop(daemon->sm);
}

/* After a driver reload the descriptors stay dead, and only a new start mends that. */
static void give_up_device(struct daemon *daemon)
{
	if (daemon->outcome == RUNNING)
		report(sm_context(daemon->sm), SEVERITY_ERROR, EVENT_MANAGER,
		       "%s has stopped working, as after a driver reload: exiting, to be started again",
		       daemon->port.device.ca);
	stop(daemon, EXIT_FAILURE);
}

static bool send_packet(void *context, const struct packet *packet, int timeout_ms, int retries)
{
	struct daemon *daemon = context;
	bool sent = local_port_send(&daemon->port.device, packet, timeout_ms, retries);

	daemon->sends_failing_since = sent ? NEVER : sooner(daemon->sends_failing_since, now());
	daemon->device_is_dead = !sent && now() > daemon->sends_failing_since + DEAD_DEVICE_TIME;
	return sent;
}

static void deliver(void *context, const struct packet *packet)
{
	struct daemon *daemon = context;

	if (packet)
		sm_receive(daemon->sm, packet, now());
	else
		give_up_device(daemon);
}

static void start_routing(void *context)
{
	job_start(&((struct daemon *)context)->routing);
}

static void route(void *context)
{
	sm_compute(((struct daemon *)context)->sm);
}

static void finish_routing(void *context)
{
	sm_computed(((struct daemon *)context)->sm);
}

static void start_reviewing(void *context)
{
	job_start(&((struct daemon *)context)->reviewing);
}

static void review(void *context)
{
	sm_review(((struct daemon *)context)->sm);
}

static void finish_reviewing(void *context)
{
	sm_reviewed(((struct daemon *)context)->sm);
}

static void start_saving(void *context, char *bytes, size_t size)
{
	struct daemon *daemon = context;

	storage_save(&daemon->storage, daemon->sm, bytes, size);
}

static void start_loading(void *context)
{
	struct daemon *daemon = context;

	loader_start(&daemon->loader, daemon->sm);
}

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
	struct daemon *daemon = ev_userdata(loop);

	(void)events;
	if (signal->signum == SIGHUP) {
		sm_reload(daemon->sm, false);
		return;
	}
	if (daemon->outcome == RUNNING)
		report(sm_context(daemon->sm), SEVERITY_INFO, EVENT_MANAGER,
		       "stopping; the fabric keeps running");
	stop(daemon, sm_context(daemon->sm)->config->once ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void each_second(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct daemon *daemon = ev_userdata(loop);
	enum condition condition = sm_condition(daemon->sm);
	char status[sizeof(daemon->status)];

	(void)timer, (void)events;
	sm_status_line(daemon->sm, status, sizeof(status));
	if (strcmp(status, daemon->status) != 0)
		notify("STATUS=%s", status);
	memcpy(daemon->status, status, sizeof(status));
	if (daemon->device_is_dead)
		give_up_device(daemon);
	/* At boot no port has a link yet, and the first one that gets it may be another. */
	if (condition == CONDITION_NO_LINK &&
	    own_port_has_alternative(&daemon->port, sm_context(daemon->sm)->config))
		stop(daemon, CHOOSE_PORT_AGAIN);
}

static void feed_watchdog(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct daemon *daemon = ev_userdata(loop);

	(void)timer, (void)events;
	if (!sm_is_stuck(daemon->sm))
		notify("WATCHDOG=1");
}

static void stop_if_finished(struct daemon *daemon)
{
	enum condition condition = sm_condition(daemon->sm);
	bool once = sm_context(daemon->sm)->config->once;

	if (daemon->outcome != RUNNING)
		return;
	if (condition == CONDITION_DRY_RUN_ENDED || (once && condition == CONDITION_UP))
		stop(daemon, EXIT_SUCCESS);
	else if (once && (condition == CONDITION_DEGRADED || condition == CONDITION_UNSUPPORTED ||
			  (condition == CONDITION_STANDBY && sm_knows_other_master(daemon->sm))))
		stop(daemon, EXIT_FAILURE);
}

/* Whatever woke the loop, the manager runs before it sleeps again, and after each batch of MADs. */
static void before_sleep(struct ev_loop *loop, ev_prepare *prepare, int events)
{
	struct daemon *daemon = ev_userdata(loop);
	uint64_t started = now(), time = started, next;
	int outcome = daemon->outcome;
	bool has_mail;

	(void)prepare, (void)events;
	do {
		next = sm_run(daemon->sm, time);
		has_mail = inbox_collect(daemon->inbox, next > time);
		time = now();
	} while (has_mail && time < started + LONGEST_TURN);
	if (daemon->command_progress != sm_command_progress(daemon->sm))
		control_socket_wake(daemon->control);
	daemon->command_progress = sm_command_progress(daemon->sm);
	if (sm_has_link(daemon->sm))
		own_port_keep(&daemon->port);
	stop_if_finished(daemon);
	if (sm_has_stopped(daemon->sm))
		ev_break(loop, EVBREAK_ALL);
	ev_timer_stop(loop, &daemon->deadline);
	if (has_mail || next <= time || outcome != daemon->outcome) {
		ev_idle_start(loop, &daemon->busy);
		return;
	}
	ev_idle_stop(loop, &daemon->busy);
	if (next != NEVER) {
		ev_now_update(loop);
		ev_timer_set(&daemon->deadline, (double)(next - time) / SECONDS, 0);
		ev_timer_start(loop, &daemon->deadline);
	}
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	(void)loop, (void)timer, (void)events;
}

static void on_idle(struct ev_loop *loop, ev_idle *idle, int events)
{
	(void)loop, (void)idle, (void)events;
}

static void start_watchers(struct daemon *daemon)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP };
	struct ev_loop *loop = daemon->loop;

	ev_set_userdata(loop, daemon);
	ev_prepare_init(&daemon->before_sleep, before_sleep);
	ev_prepare_start(loop, &daemon->before_sleep);
	ev_timer_init(&daemon->deadline, on_deadline, 0, 0);
	ev_idle_init(&daemon->busy, on_idle);
	ev_timer_init(&daemon->second, each_second, 0, 1);
	ev_timer_again(loop, &daemon->second);
	ev_timer_init(&daemon->watchdog, feed_watchdog, 0, watchdog_interval());
	ev_timer_again(loop, &daemon->watchdog);
	for (size_t i = 0; i < COUNT(signals); i++) {
		ev_signal_init(&daemon->signals[i], on_signal, signals[i]);
		ev_signal_start(loop, &daemon->signals[i]);
	}
	daemon->routing =
		(struct job){ .work = route, .finish = finish_routing, .context = daemon };
	job_init(&daemon->routing, loop);
	daemon->reviewing =
		(struct job){ .work = review, .finish = finish_reviewing, .context = daemon };
	job_init(&daemon->reviewing, loop);
	loader_open(&daemon->loader, loop, daemon->argc, daemon->argv);
	own_port_start(&daemon->port, loop);
}

static void stop_watchers(struct daemon *daemon)
{
	job_close(&daemon->routing);
	job_close(&daemon->reviewing);
	storage_close(&daemon->storage);
	loader_close(&daemon->loader);
	own_port_stop(&daemon->port);
	for (size_t i = 0; i < COUNT(daemon->signals); i++)
		ev_signal_stop(daemon->loop, &daemon->signals[i]);
}

/* The fabric matters more than the queries, so the daemon runs on without its socket. */
static void open_socket(struct daemon *daemon)
{
	const char *path = sm_context(daemon->sm)->config->socket;
	char own_path[PATH_MAX];
	struct problem problem;

	snprintf(own_path, sizeof(own_path), DEFAULT_SOCKET_DIR "/0x%016" PRIx64 ".sock",
		 daemon->port.device.guid);
	daemon->control =
		control_socket_open(daemon->loop, path ? path : own_path, daemon->sm, &problem);
	if (!daemon->control)
		report(sm_context(daemon->sm), SEVERITY_ERROR, EVENT_MANAGER,
		       "ibsmquery will get no answer: %s", problem.text);
}

static void manage(struct daemon *daemon, struct config *config)
{
	const struct sm_platform host = { .context = daemon,
					  .wall_clock_offset = clock_us(CLOCK_REALTIME) - now(),
					  .send = send_packet,
					  .log = log_event,
					  .compute = start_routing,
					  .save = start_saving,
					  .load = start_loading,
					  .review = start_reviewing,
					  .port_guid = daemon->port.device.guid };
	struct stored stored;
	struct problem problem;

	/* What a dry run prints is its result, of which nothing may be lost. */
	if (!config->dry_run)
		log_detach(&daemon->log);
	daemon->loop = or_die(ev_loop_new(EVFLAG_AUTO | EVFLAG_NOENV));
	bool loaded = storage_open(&daemon->storage, daemon->loop, config, daemon->port.device.guid,
				   &stored, &problem);
	daemon->sm = sm_create(&host, config, &stored, now());
	report(sm_context(daemon->sm), SEVERITY_INFO, EVENT_MANAGER,
	       "ibsmd " IBSM_VERSION " on %s port %d (0x%016" PRIx64 ")", daemon->port.device.ca,
	       daemon->port.device.number, daemon->port.device.guid);
	if (!loaded)
		report(sm_context(daemon->sm), SEVERITY_ERROR, EVENT_STATE,
		       "%s; going on with the LIDs that the fabric has", problem.text);
	start_watchers(daemon);
	if (!config->dry_run)
		open_socket(daemon);
	daemon->inbox = inbox_open(daemon->loop, &daemon->port.device, deliver, daemon);
	notify("READY=1");
	ev_run(daemon->loop, 0);

	inbox_close(daemon->inbox);
	control_socket_close(daemon->control);
	/* A thread that hangs cannot be waited for. */
	if (daemon->routing.threaded || daemon->loader.job.threaded) {
		log_close(&daemon->log);
		_exit(daemon->outcome == EXIT_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	stop_watchers(daemon);
	ev_loop_destroy(daemon->loop);
	sm_destroy(daemon->sm);
	log_close(&daemon->log);
}

/* A reload starts afresh, as it may name another port. */
static int await_port(struct daemon *daemon)
{
	struct config *config;
	int signal;

	while ((signal = own_port_await(&daemon->port)) == SIGHUP) {
		if (config_load(&config, daemon->argc, daemon->argv, stderr) == CONFIG_LOADED) {
			config_destroy(config);
			return CHOOSE_PORT_AGAIN;
		}
		log_line(&daemon->log, SEVERITY_ERROR, RELOAD_REFUSED);
	}
	return signal ? EXIT_SUCCESS : CHOOSE_PORT_AGAIN;
}

static int run(int argc, char **argv)
{
	struct daemon daemon = {
		.argc = argc, .argv = argv, .outcome = RUNNING, .sends_failing_since = NEVER
	};
	struct config *config;
	enum config_outcome loaded = config_load(&config, argc, argv, stderr);

	if (loaded != CONFIG_LOADED)
		return loaded == CONFIG_HELP_SHOWN ? EXIT_SUCCESS
		       : loaded == CONFIG_BAD_CALL ? EXIT_WRONG_CALL
						   : EXIT_FAILURE;
	if (config->check_config) {
		puts("the configuration is in order");
		config_destroy(config);
		return EXIT_SUCCESS;
	}
	daemon.log = log_to(config->dry_run ? stdout : stderr);
	enum port_opening opening = own_port_open(&daemon.port, config, &daemon.log);
	if (opening != PORT_OPEN) {
		int outcome = opening == PORT_ABSENT ? await_port(&daemon) : EXIT_FAILURE;

		config_destroy(config);
		return outcome;
	}
	manage(&daemon, config);
	local_port_close(&daemon.port.device);
	return daemon.outcome;
}

int main(int argc, char **argv)
{
	int outcome;

	/* logrotate sends SIGUSR1 to whatever it takes for OpenSM. */
	signal(SIGUSR1, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	setvbuf(stdout, NULL, _IOLBF, 0);
	do
		outcome = run(argc, argv);
	while (outcome == CHOOSE_PORT_AGAIN);
	return outcome;
}
