/*
 * The manager's configuration, read and checked. The rest of this folder produces it:
 *
 *   sections/            what ibsmd.conf and the flags may say, a file for each kind of section
 *   syntax/              how flags, INI files and values are read, whatever they mean
 *   partitions.c         partitions and their members, from whichever source
 *   opensm_partitions.c  OpenSM's partitions.conf
 *   opensm_flags.c       hints for OpenSM's flags
 *   node_names.c         the node-name-map
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "routing/router.h"
#include "sm/cabling/cabling.h"
#include "sm/config/partitions.h"

#define DEFAULT_STATE_DIR "/var/lib/ibsm"

enum { LMC_UNSET = 255, SL_COUNT = 16, MAX_CLASSES = 15, MAX_CCT_ENTRIES = 8192 };

/* Service levels that share a virtual lane. */
struct traffic_class {
	char name[64];
	uint16_t sls; /* a bit for each; those of no class go with SL 0 */
	uint8_t sl; /* the one given to its partitions and services */
	uint8_t share; /* of a busy link, in percent */
	bool high_priority;
};

struct service_range {
	uint64_t first, last;
	unsigned int line;
	uint8_t sl;
};

/* In the units of the congestion control class, 0x21. */
struct congestion_settings {
	uint64_t key;
	uint8_t threshold, packet_size;
	uint16_t marking_rate, ccti_timer;
	uint8_t ccti_increase, ccti_min, trigger_threshold;
	uint16_t *table;
	size_t table_size;
};

struct config {
	/* Read at start only. */
	char *state_dir;
	char *socket; /* NULL: named after the port, under /run/ibsm */
	char *ca; /* NULL, 0 and -1: the first InfiniBand port */
	uint64_t guid;
	int port;
	bool once, dry_run, check_config, help, version;

	enum route_engine routing;
	uint8_t priority;
	uint8_t lmc; /* LMC_UNSET: as the fabric has it */
	uint8_t max_vls; /* data lanes: 1, 2, 4, 8 or 15; 0: as the fabric has it */
	uint64_t subnet_prefix; /* 0: as the fabric has it */
	unsigned int sweep_interval; /* seconds */
	unsigned int master_timeout; /* seconds that an unresponsive master gets */
	unsigned int counter_interval; /* seconds; 0 never polls */
	unsigned int max_path_gbps; /* for hosts that refuse new rate codes; 0 is no ceiling */
	unsigned int drain_errors; /* new errors at which a switch link is drained; 0 is never */
	bool multi_plane; /* take over even a fabric of several planes */
	bool rebalance; /* move routes that have decayed, unasked */

	uint64_t sm_key, sa_key;
	uint64_t m_key; /* 0 is no protection */
	uint16_t m_key_lease; /* seconds */
	uint8_t m_key_protection; /* the level, 0 to 3 */

	char *file, *partitions_file, *names_file, *plan_file; /* NULL unless named */
	char *sheet; /* the bytes of the cabling plan, which clients are given */
	size_t sheet_size;
	struct cabling_plan plan;
	struct names *names;
	struct partition_set *partitions; /* NULL: as the fabric has them */

	struct traffic_class classes[MAX_CLASSES]; /* the one that has SL 0 is first */
	size_t class_count; /* 0: as the fabric has them */
	struct service_range *services; /* sorted, and none overlap */
	size_t service_count;

	struct congestion_settings *congestion; /* NULL: as the fabric has them */
};

/* The OperationalVLs codes 1 to 5 stand for 1, 2, 4, 8 and 15 lanes. */
enum { LARGEST_VLS_CODE = 5 };

static inline unsigned int lanes_of_code(unsigned int code)
{
	if (code >= LARGEST_VLS_CODE)
		return MAX_CLASSES;
	return code ? 1U << (code - 1) : 1;
}

/* The code for that many lanes, or 0 if there is none. */
static inline uint8_t code_of_lanes(uint64_t lanes)
{
	uint8_t code = LARGEST_VLS_CODE;

	while (code && lanes_of_code(code) != lanes)
		code--;
	return code;
}

/* The defaults. */
struct config *config_create(void);
void config_destroy(struct config *config);

enum config_outcome { CONFIG_LOADED, CONFIG_HELP_SHOWN, CONFIG_BAD_CALL, CONFIG_BAD_FILE };

/*
 * Reads ibsmd's command line and the files that it names, at start and again on each reload.
 * Every error is one line in `messages`, and so is every note, which may come with success.
 * --help and --version go to standard output.
 */
enum config_outcome config_load(struct config **config, int argc, char **argv, FILE *messages);

/* The name that the node-name-map gives, or NULL. */
const char *config_node_name(const struct config *config, uint64_t node_guid);

/* The SL set for that service ID, or -1. */
int config_service_sl(const struct config *config, uint64_t service_id);
