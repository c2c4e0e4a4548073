/* The daemon's own port: which one it is, the wait for it, and when to choose again. */
#include "sm/daemon/own_port.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>

#include "sm/base/memory.h"
#include "sm/daemon/notify.h"

#define SECONDS_BETWEEN_LOOKS 0.5

PRINTF_LIKE(3)
static void say(const struct own_port *port, enum severity severity, const char *format, ...)
{
	char text[sizeof(struct problem)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	log_line(port->log, severity, text);
}

static void take_note(void *port, const char *text)
{
	say(port, SEVERITY_WARNING, "%s", text);
}

static void say_how_to_choose(const struct own_port *port, enum severity severity)
{
	say(port, severity,
	    "to use another port, name it with guid in ibsmd.conf or with --guid, or remove %s to let ibsmd choose again; then restart ibsmd",
	    port->choice.path);
}

static struct port_wish wish_in(const struct config *config)
{
	return (struct port_wish){ .ca = config->ca, .guid = config->guid, .number = config->port };
}

/* A manager that guessed might take over another fabric. A dry run harms none. */
static bool recall(struct own_port *port, const struct config *config)
{
	struct port_wish configured = wish_in(config);
	enum severity severity = config->dry_run ? SEVERITY_WARNING : SEVERITY_ERROR;

	if (port_choice_recall(&port->choice, config->state_dir, &configured, &port->problem))
		return true;
	say(port, severity, "cannot tell which port was chosen earlier: %s", port->problem.text);
	say_how_to_choose(port, severity);
	return config->dry_run;
}

static enum port_opening report_absence(const struct own_port *port, bool may_wait)
{
	say(port, may_wait ? SEVERITY_WARNING : SEVERITY_ERROR,
	    "%s port 0x%016" PRIx64
	    ", which was chosen earlier and is not on this host now; another port may lead to another fabric",
	    may_wait ? "waiting for" : "cannot use", port->choice.wish.guid);
	say_how_to_choose(port, SEVERITY_WARNING);
	return may_wait ? PORT_ABSENT : PORT_UNUSABLE;
}

enum port_opening own_port_open(struct own_port *port, const struct config *config,
				const struct log *log)
{
	struct port_wish configured = wish_in(config);

	*port = (struct own_port){ .log = log };
	if (!recall(port, config))
		return PORT_UNUSABLE;
	bool is_remembered = port->choice.state == CHOICE_REMEMBERED;

	if (is_remembered && !local_port_count(&port->choice.wish))
		return report_absence(port, !config->once && !config->dry_run);
	bool is_open = local_port_open(&port->device, &port->choice.wish, !config->dry_run,
				       take_note, port);

	if (is_remembered && !(is_open && port->device.has_link)) {
		say(port, SEVERITY_INFO,
		    "keeping to port 0x%016" PRIx64 ", which was chosen earlier",
		    port->choice.wish.guid);
		say_how_to_choose(port, SEVERITY_INFO);
	}
	if (!is_open)
		return PORT_UNUSABLE;
	local_port_note_others(&port->device, &configured, take_note, port);
	port->is_settled = port->choice.state != CHOICE_OPEN;
	port->may_store = !config->dry_run;
	return PORT_OPEN;
}

struct wait {
	const struct port_wish *wish;
	bool has_seen_port;
	int signal;
};

/* The wait ends one look late, as a port shows in /sys before it has its umad device. */
static void look(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct wait *wait = ev_userdata(loop);

	(void)timer, (void)events;
	notify("WATCHDOG=1");
	if (wait->has_seen_port)
		ev_break(loop, EVBREAK_ALL);
	wait->has_seen_port = local_port_count(wait->wish) > 0;
}

static void interrupt(struct ev_loop *loop, ev_signal *signal, int events)
{
	struct wait *wait = ev_userdata(loop);

	(void)events;
	if (!wait->signal || wait->signal == SIGHUP)
		wait->signal = signal->signum;
	ev_break(loop, EVBREAK_ALL);
}

int own_port_await(const struct own_port *port)
{
	static const int numbers[] = { SIGTERM, SIGINT, SIGHUP };
	struct ev_loop *loop = or_die(ev_loop_new(EVFLAG_AUTO | EVFLAG_NOENV));
	struct wait wait = { .wish = &port->choice.wish };
	ev_signal signals[COUNT(numbers)];
	ev_timer timer;

	ev_set_userdata(loop, &wait);
	ev_timer_init(&timer, look, 0, SECONDS_BETWEEN_LOOKS);
	ev_timer_start(loop, &timer);
	for (size_t i = 0; i < COUNT(signals); i++) {
		ev_signal_init(&signals[i], interrupt, numbers[i]);
		ev_signal_start(loop, &signals[i]);
	}
	/* A missing adapter must not hold up the host's boot. */
	notify("READY=1\nSTATUS=waiting for port 0x%016" PRIx64, wait.wish->guid);
	ev_run(loop, 0);
	for (size_t i = 0; i < COUNT(signals); i++)
		ev_signal_stop(loop, &signals[i]);
	ev_loop_destroy(loop);
	return wait.signal;
}

static void store(void *context)
{
	struct own_port *port = context;

	port->storing_failed = !port_choice_store(&port->choice, port->device.guid, &port->problem);
}

static void report_storing(void *context)
{
	struct own_port *port = context;

	if (port->storing_failed)
		say(port, SEVERITY_WARNING,
		    "cannot remember the port, so the next start may choose another: %s",
		    port->problem.text);
	port->storing_failed = false;
}

void own_port_start(struct own_port *port, struct ev_loop *loop)
{
	port->storing = (struct job){ .work = store, .finish = report_storing, .context = port };
	job_init(&port->storing, loop);
	if (port->device.has_link)
		own_port_keep(port);
}

void own_port_stop(struct own_port *port)
{
	job_close(&port->storing);
	report_storing(port);
}

void own_port_keep(struct own_port *port)
{
	if (!port->is_settled && port->may_store)
		job_start(&port->storing);
	port->is_settled = true;
}

bool own_port_has_alternative(const struct own_port *port, const struct config *config)
{
	struct port_wish configured = wish_in(config);

	return !port->is_settled && local_port_any_link(&configured);
}
