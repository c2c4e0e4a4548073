/* A deadline for each connection. */
#include "tools/http/deadlines.h"

#include <stddef.h>
#include <sys/socket.h>

static time_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

void deadlines_init(struct deadlines *deadlines)
{
	pthread_mutex_init(&deadlines->lock, NULL);
	for (size_t i = 0; i < MOST_CONNECTIONS; i++)
		deadlines->list[i] = (struct deadline){ .fd = -1 };
}

struct deadline *deadline_enter(struct deadlines *deadlines, int fd)
{
	struct deadline *place = NULL;

	pthread_mutex_lock(&deadlines->lock);
	for (size_t i = 0; !place && i < MOST_CONNECTIONS; i++)
		place = deadlines->list[i].fd < 0 ? &deadlines->list[i] : NULL;
	if (place)
		place->fd = fd;
	else
		shutdown(fd, SHUT_RDWR);
	pthread_mutex_unlock(&deadlines->lock);
	return place;
}

void deadline_leave(struct deadlines *deadlines, struct deadline *deadline)
{
	pthread_mutex_lock(&deadlines->lock);
	if (deadline)
		*deadline = (struct deadline){ .fd = -1 };
	pthread_mutex_unlock(&deadlines->lock);
}

void deadline_set(struct deadlines *deadlines, struct deadline *deadline, unsigned int seconds)
{
	pthread_mutex_lock(&deadlines->lock);
	if (deadline)
		deadline->at = seconds ? now() + seconds : 0;
	pthread_mutex_unlock(&deadlines->lock);
}

void deadlines_enforce(struct deadlines *deadlines)
{
	pthread_mutex_lock(&deadlines->lock);
	for (size_t i = 0; i < MOST_CONNECTIONS; i++)
		if (deadlines->list[i].at && deadlines->list[i].at < now())
			shutdown(deadlines->list[i].fd, SHUT_RDWR);
	pthread_mutex_unlock(&deadlines->lock);
}
