/*
 * Ends the connections that take too long. libmicrohttpd times out only one that is idle, so a
 * client could keep its place for ever with a byte every few seconds.
 */
#pragma once

#include <pthread.h>
#include <time.h>

enum { MOST_CONNECTIONS = 128 };

struct deadline {
	int fd; /* -1 if the place is free */
	time_t at; /* 0 for none */
};

struct deadlines {
	pthread_mutex_t lock;
	struct deadline list[MOST_CONNECTIONS];
};

void deadlines_init(struct deadlines *deadlines);

/* NULL if there is no place, and then the connection is ended. Leave before it is closed. */
struct deadline *deadline_enter(struct deadlines *deadlines, int fd);
void deadline_leave(struct deadlines *deadlines, struct deadline *deadline);

/* From now; 0 for none. */
void deadline_set(struct deadlines *deadlines, struct deadline *deadline, unsigned int seconds);

void deadlines_enforce(struct deadlines *deadlines);
