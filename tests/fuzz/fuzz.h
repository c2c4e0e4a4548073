/* The fuzz targets. libFuzzer and driver.c both come in by LLVMFuzzerTestOneInput. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "sm/base/memory.h"
#include "sm/protocol/buffer.h"
#include "tests/model/model.h"

struct target {
	const char *name;

	/* Aborts on a fault. Returns whether the input was taken, which every seed must be. */
	bool (*try)(const uint8_t *bytes, size_t size);

	/* Calls `sow` with each seed. */
	void (*make_seeds)(void);
	unsigned int short_run; /* how many mutants the test suite tries */
};

extern const struct target smp_target, answers_target, sa_target, socket_target;
extern const struct target ini_target, partitions_target, names_target, import_target, state_target;
extern const struct target capture_target, tables_target, snapshot_target, copy_target, http_target;
extern const struct target sheet_target;

/* entry.c */

/* The one that $FUZZ_TARGET names. */
const struct target *chosen_target(void);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

struct seed {
	uint8_t *bytes;
	size_t size;
};

extern struct seed *seeds;
extern size_t seed_count;

void sow(const void *bytes, size_t size);
void sow_text(const char *text);

/* Aborts with that complaint unless the condition holds. */
void require(bool condition, const char *complaint);

/* Takes output that nobody reads. */
FILE *nowhere(void);

/* files.c */

/*
 * Every file that the product reads is empty, but for those offered. The bytes stay the caller's.
 */
void offer_file(const char *path, const void *bytes, size_t size);
void withdraw_files(void);

/* fabric.c */

/* An ibsmd.conf that turns on every feature. */
extern const char full_config[];

/* NULL if it is refused. */
struct config *load_config(const void *bytes, size_t size);

/* Two leaves of two hosts and two spines, with a manager that has yet to run. */
struct model *fabric_create(void);

/* Runs it until it is up and the hosts have joined. */
struct model *fabric_bring_up(struct model *model);

/* Fails if the manager has spun, or has broken one of those rules, given as 1 << rule. */
void fabric_destroy(struct model *model, unsigned int rules);

/*
 * Bringing a fabric up costs a hundred requests' time, so inputs take turns at one. A fault may
 * therefore need the inputs before it too.
 */
struct model *shared_fabric(unsigned int rules);

/* The whole reply to a request on the control socket. Free its bytes. */
struct buffer reply_to(struct model *model, bool trusted, const char *request, size_t size);
