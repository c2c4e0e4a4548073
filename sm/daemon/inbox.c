/* Reads the port in threads of its own, so that its queue never overflows, and wakes the loop. */
#include "sm/daemon/inbox.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "sm/base/memory.h"

enum {
	BATCH = 4096, /* past this the readers wait, and the kernel's queue fills */
	READ_TIMEOUT_MS = 250,
	FAILURES_OF_A_DEAD_DEVICE = 100,
	PAUSE_AFTER_FAILURE_US = 10000,
};

struct reader {
	struct inbox *inbox;
	int channel;
	pthread_t thread;
};

struct inbox {
	struct ev_loop *loop;
	ev_async wake;
	const struct local_port *port;
	inbox_delivery *deliver;
	void *context;
	struct reader readers[CHANNELS];
	atomic_bool closing, failed;

	pthread_mutex_t lock;
	pthread_cond_t has_room;
	struct received *filling, *draining;
	size_t count;
};

static void post(struct inbox *inbox, const struct received *received)
{
	pthread_mutex_lock(&inbox->lock);
	while (inbox->count == BATCH && !inbox->closing)
		pthread_cond_wait(&inbox->has_room, &inbox->lock);
	if (inbox->count < BATCH)
		inbox->filling[inbox->count++] = *received;
	pthread_mutex_unlock(&inbox->lock);
	ev_async_send(inbox->loop, &inbox->wake);
}

static void *read_channel(void *argument)
{
	struct reader *reader = argument;
	struct inbox *inbox = reader->inbox;
	struct received received;

	for (int failures = 0; !inbox->closing && !inbox->failed;) {
		enum reception reception = local_port_receive(inbox->port, reader->channel,
							      &received, READ_TIMEOUT_MS);

		failures = reception == RECEPTION_FAILED ? failures + 1 : 0;
		if (reception == RECEIVED)
			post(inbox, &received);
		else if (failures >= FAILURES_OF_A_DEAD_DEVICE)
			inbox->failed = true;
		else if (failures > 1)
			usleep(PAUSE_AFTER_FAILURE_US);
	}
	ev_async_send(inbox->loop, &inbox->wake);
	return NULL;
}

static void drain(struct ev_loop *loop, ev_async *wake, int events)
{
	struct inbox *inbox = OWNER_OF(wake, struct inbox, wake);

	(void)loop, (void)events;
	pthread_mutex_lock(&inbox->lock);
	struct received *batch = inbox->filling;
	size_t count = inbox->count;
	inbox->filling = inbox->draining;
	inbox->draining = batch;
	inbox->count = 0;
	pthread_cond_broadcast(&inbox->has_room);
	pthread_mutex_unlock(&inbox->lock);

	for (size_t i = 0; i < count; i++) {
		batch[i].packet.mad = batch[i].bytes;
		inbox->deliver(inbox->context, &batch[i].packet);
	}
	if (inbox->failed)
		inbox->deliver(inbox->context, NULL);
}

struct inbox *inbox_open(struct ev_loop *loop, const struct local_port *port,
			 inbox_delivery *deliver, void *context)
{
	struct inbox *inbox = allocate(1, sizeof(*inbox));

	inbox->loop = loop;
	inbox->port = port;
	inbox->deliver = deliver;
	inbox->context = context;
	inbox->filling = allocate(BATCH, sizeof(*inbox->filling));
	inbox->draining = allocate(BATCH, sizeof(*inbox->draining));
	pthread_mutex_init(&inbox->lock, NULL);
	pthread_cond_init(&inbox->has_room, NULL);
	ev_async_init(&inbox->wake, drain);
	ev_async_start(loop, &inbox->wake);
	for (int channel = 0; channel < port->channel_count; channel++) {
		struct reader *reader = &inbox->readers[channel];

		*reader = (struct reader){ .inbox = inbox, .channel = channel };
		or_die(pthread_create(&reader->thread, NULL, read_channel, reader) ? NULL : reader);
	}
	return inbox;
}

void inbox_close(struct inbox *inbox)
{
	pthread_mutex_lock(&inbox->lock);
	inbox->closing = true;
	pthread_cond_broadcast(&inbox->has_room);
	pthread_mutex_unlock(&inbox->lock);
	for (int channel = 0; channel < inbox->port->channel_count; channel++)
		pthread_join(inbox->readers[channel].thread, NULL);
	ev_async_stop(inbox->loop, &inbox->wake);
	pthread_cond_destroy(&inbox->has_room);
	pthread_mutex_destroy(&inbox->lock);
	free(inbox->filling);
	free(inbox->draining);
	free(inbox);
}
