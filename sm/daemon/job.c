/* Work that would hold the loop, done on a thread. */
#include "sm/daemon/job.h"

#include "sm/base/memory.h"

static void *work(void *argument)
{
	struct job *job = argument;

	job->work(job->context);
	ev_async_send(job->loop, &job->done);
	return NULL;
}

static void join(struct job *job)
{
	if (job->threaded)
		pthread_join(job->thread, NULL);
	job->threaded = false;
}

static void on_done(struct ev_loop *loop, ev_async *done, int events)
{
	struct job *job = OWNER_OF(done, struct job, done);

	(void)loop, (void)events;
	join(job);
	job->finish(job->context);
}

void job_init(struct job *job, struct ev_loop *loop)
{
	job->loop = loop;
	ev_async_init(&job->done, on_done);
	ev_async_start(loop, &job->done);
}

void job_start(struct job *job)
{
	job->threaded = !pthread_create(&job->thread, NULL, work, job);
	/* A loop that is held for a while is better than a fabric without routes. */
	if (!job->threaded)
		work(job);
}

void job_close(struct job *job)
{
	join(job);
	ev_async_stop(job->loop, &job->done);
}
