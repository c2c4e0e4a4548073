/* Simulated time: a heap of timers, and the ways to run it. Also memory and chance. */
#include <stdarg.h>
#include <stdio.h>

#include "tests/model/private.h"

#define QUIET_TIME (1500 * MILLISECONDS)
#define SETTLE_LIMIT (120 * SECONDS)

void *zeroed(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	if (!memory)
		abort();
	return memory;
}

void *resized(void *array, size_t size)
{
	void *memory = realloc(array, size);

	if (!memory)
		abort();
	return memory;
}

void *extended(void *array, size_t count, size_t element_size)
{
	if (count & (count - 1))
		return array;
	return resized(array, (count ? 2 * count : 1) * element_size);
}

/* SplitMix64. */
uint32_t model_random(struct model *model, uint32_t below)
{
	uint64_t bits = model->own->random += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return ((bits ^ bits >> 31) >> 32) * below >> 32;
}

void narrate(const struct model *model, const char *format, ...)
{
	va_list arguments;

	if (!model->verbose)
		return;
	fprintf(stderr, "%11.6f ", (double)model->now / SECONDS);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
}

static bool comes_first(const struct model_timer *a, const struct model_timer *b)
{
	return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void put(struct model_private *own, struct model_timer *timer, size_t place)
{
	own->queue[place] = timer;
	timer->place = place;
}

/* Moves a timer from that place to where it belongs. */
static void sift(struct model_private *own, struct model_timer *timer, size_t place)
{
	for (; place > 1 && comes_first(timer, own->queue[place / 2]); place /= 2)
		put(own, own->queue[place / 2], place);
	for (size_t child; (child = 2 * place) <= own->queued; place = child) {
		if (child < own->queued && comes_first(own->queue[child + 1], own->queue[child]))
			child++;
		if (!comes_first(own->queue[child], timer))
			break;
		put(own, own->queue[child], place);
	}
	put(own, timer, place);
}

void timer_clear(struct model *model, struct model_timer *timer)
{
	struct model_private *own = model->own;

	if (!timer->place)
		return;
	struct model_timer *last = own->queue[own->queued--];

	if (last != timer)
		sift(own, last, timer->place);
	timer->place = 0;
}

void timer_set(struct model *model, struct model_timer *timer, uint64_t at)
{
	struct model_private *own = model->own;

	if (at == NEVER) {
		timer_clear(model, timer);
		return;
	}
	timer->at = later(at, model->now);
	timer->order = own->order++;
	if (!timer->place && ++own->queued >= own->queue_size) {
		own->queue_size = 4 * own->queued;
		own->queue = resized(own->queue, own->queue_size * sizeof(*own->queue));
	}
	sift(own, timer, timer->place ? timer->place : own->queued);
}

struct deed {
	struct model_timer timer;
	void (*action)(struct model *, void *);
	void *subject;
};

static void do_deed(struct model *model, void *subject)
{
	struct deed deed = *(struct deed *)subject;

	free(subject);
	deed.action(model, deed.subject);
}

void model_after(struct model *model, uint64_t delay, void (*action)(struct model *, void *),
		 void *subject)
{
	struct deed *deed = zeroed(sizeof(*deed));

	*deed = (struct deed){ { .fire = do_deed, .subject = deed }, action, subject };
	timer_set(model, &deed->timer, model->now + delay);
}

/* Deeds and MADs in flight belong to the queue. */
void timers_free(struct model *model)
{
	for (size_t place = 1; place <= model->own->queued; place++) {
		struct model_timer *timer = model->own->queue[place];

		if (timer->fire == do_deed || timer->fire == mad_arrive)
			free(timer->subject);
	}
	free(model->own->queue);
}

bool model_step(struct model *model, uint64_t until)
{
	struct model_private *own = model->own;

	if (!own->queued || own->queue[1]->at > until) {
		model->now = later(model->now, until);
		return false;
	}
	struct model_timer *timer = own->queue[1];

	timer_clear(model, timer);
	model->now = timer->at;
	timer->fire(model, timer->subject);
	return true;
}

void model_run(struct model *model, uint64_t duration)
{
	uint64_t until = model->now + duration;

	while (model_step(model, until))
		continue;
}

static bool is_quiet(const struct model *model)
{
	for (size_t i = 0; i < model->manager_count; i++)
		if (process_is_busy(model->managers[i]))
			return false;
	return model->now >= later(model->own->stirred_at, model->own->training_until) + QUIET_TIME;
}

bool model_settle(struct model *model)
{
	uint64_t limit = model->now + SETTLE_LIMIT;

	stir(model);
	while (!is_quiet(model) && model->now < limit)
		model_run(model, QUIET_TIME / 6);
	return is_quiet(model);
}

const char *model_converge(struct model *model, uint64_t limit)
{
	uint64_t until = model->now + limit;
	const char *verdict;

	do {
		bool settled = model_settle(model);

		verdict = model_verify(model);
		if (!verdict && !settled)
			verdict = "the managers never come to rest";
	} while (verdict && !model_broken_rule(model) && model->now < until);
	return verdict;
}
