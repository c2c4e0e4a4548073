/* Work that would hold the loop, done on a thread. */
#pragma once

#include <ev.h>
#include <pthread.h>
#include <stdbool.h>

struct job {
	void (*work)(void *context); /* on the thread */
	void (*finish)(void *context); /* back on the loop */
	void *context;

	struct ev_loop *loop;
	ev_async done;
	pthread_t thread;
	bool threaded;
};

/* Fill in the first three fields before. */
void job_init(struct job *job, struct ev_loop *loop);

void job_start(struct job *job);

/* Waits for work that is under way, and does not call `finish`. */
void job_close(struct job *job);
