/* Brings the port's MADs to the loop. */
#include "sm/daemon/inbox.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "mad/window.h"
#include "sm/base/memory.h"

enum {
	MOST_AT_ONCE = 4096,
	/* Their places in the window are filled again while the others are still on the wire. */
	ANSWERS_AT_ONCE = WINDOW_MOST * 3 / 8,
	LINGER_MS = 1,
	WATCH_MS = 250, /* then the watcher looks whether it is to end */
	FAILURES_OF_A_DEAD_DEVICE = 100,
	PAUSE_AFTER_FAILURE_US = 10000,
};

/* Either the watcher or the loop has the channel, never both. */
struct channel {
	struct inbox *inbox;
	int number;
	pthread_t watcher;
	sem_t handed_back;
	atomic_bool loop_has_it;
	atomic_int failures; /* in a row */
};

struct inbox {
	struct ev_loop *loop;
	ev_async bell;
	const struct local_port *port;
	inbox_delivery *deliver;
	void *context;
	struct channel channels[CHANNELS];
	atomic_bool closing;
};

/* A failure counts too: reading shows whether it is real. */
static bool is_ready(const struct channel *channel, int timeout_ms)
{
	return umad_poll(channel->inbox->port->channels[channel->number], timeout_ms) != -ETIMEDOUT;
}

static void *watch(void *argument)
{
	struct channel *channel = argument;
	struct inbox *inbox = channel->inbox;

	while (!inbox->closing) {
		if (channel->failures > 1)
			usleep(PAUSE_AFTER_FAILURE_US);
		if (!is_ready(channel, WATCH_MS)) {
			channel->failures = 0;
			continue;
		}
		channel->loop_has_it = true;
		ev_async_send(inbox->loop, &inbox->bell);
		while (sem_wait(&channel->handed_back) && errno == EINTR)
			continue;
	}
	return NULL;
}

/* Whether any MAD came. */
static bool read_channel(struct channel *channel, int timeout_ms)
{
	struct inbox *inbox = channel->inbox;
	struct received received;
	int count = 0, answers = 0;

	for (; count < MOST_AT_ONCE && answers < ANSWERS_AT_ONCE &&
	       is_ready(channel, count ? 0 : timeout_ms);
	     count++) {
		enum reception reception =
			local_port_receive(inbox->port, channel->number, &received, 0);

		channel->failures = reception == RECEPTION_FAILED ? channel->failures + 1 : 0;
		if (reception != RECEIVED)
			break;
		received.packet.mad = received.bytes;
		answers += header_of(&received.packet)->method == UMAD_METHOD_GET_RESP;
		inbox->deliver(inbox->context, &received.packet);
	}
	if (channel->failures >= FAILURES_OF_A_DEAD_DEVICE)
		inbox->deliver(inbox->context, NULL);
	return count > 0;
}

bool inbox_collect(struct inbox *inbox, bool may_wait)
{
	bool any = false;

	for (int i = 0; i < inbox->port->channel_count; i++) {
		struct channel *channel = &inbox->channels[i];

		if (!channel->loop_has_it)
			continue;
		if (read_channel(channel, may_wait && !any ? LINGER_MS : 0)) {
			any = true;
		} else if (may_wait) {
			channel->loop_has_it = false;
			sem_post(&channel->handed_back);
		}
	}
	return any;
}

static void on_bell(struct ev_loop *loop, ev_async *bell, int events)
{
	(void)loop, (void)bell, (void)events;
}

struct inbox *inbox_open(struct ev_loop *loop, const struct local_port *port,
			 inbox_delivery *deliver, void *context)
{
	struct inbox *inbox = allocate(1, sizeof(*inbox));

	inbox->loop = loop;
	inbox->port = port;
	inbox->deliver = deliver;
	inbox->context = context;
	ev_async_init(&inbox->bell, on_bell);
	ev_async_start(loop, &inbox->bell);
	for (int i = 0; i < port->channel_count; i++) {
		struct channel *channel = &inbox->channels[i];

		channel->inbox = inbox;
		channel->number = i;
		sem_init(&channel->handed_back, 0, 0);
		or_die(pthread_create(&channel->watcher, NULL, watch, channel) ? NULL : channel);
	}
	return inbox;
}

void inbox_close(struct inbox *inbox)
{
	inbox->closing = true;
	for (int i = 0; i < inbox->port->channel_count; i++) {
		sem_post(&inbox->channels[i].handed_back);
		pthread_join(inbox->channels[i].watcher, NULL);
		sem_destroy(&inbox->channels[i].handed_back);
	}
	ev_async_stop(inbox->loop, &inbox->bell);
	free(inbox);
}
