/*
 * cmocka tests on the model. Each TEST gets a fresh `model`, and is run without being listed.
 * A test program takes a pattern of test names, and then a seed, as its arguments.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "tests/model/model.h"

/* Last, as its macro `fail` would hide the product's function. */
#include <cmocka.h>

struct model_test {
	const char *name;
	void (*body)(struct model *model);
	struct model_test *next;
	struct model *model;
	uint64_t seed;
};

void enlist_model_test(struct model_test *test);

/* "ffff 0000 8010": a port's P_Key table up to its last key. */
const char *pkeys_of(const struct model_port *port);

#define TEST(title) \
	static void title(struct model *model); \
	__attribute__((constructor)) static void enlist_##title(void) \
	{ \
		static struct model_test test = { .name = #title, .body = (title) }; \
		enlist_model_test(&test); \
	} \
	static void title(struct model *model)
