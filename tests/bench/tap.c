/*
 * Preloaded into a subnet manager, to measure any of them in the same way. It counts the SMP
 * requests in the file $TAP_COUNTS, which managers.py maps too, and copies them to $TAP_RECORD.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "mad/wire.h"

/* Times are nanoseconds of CLOCK_MONOTONIC. */
struct counts {
	uint64_t smps, smps_to_last_set, blocks;
	uint64_t last_smp_at, last_set_at, last_block_at;
	uint64_t longest_pause; /* between two SMPs, up to the first table block */
};

static struct counts *counts;
static FILE *record;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int (*next_send)(int, int, void *, int, int, int);

__attribute__((constructor)) static void start(void)
{
	const char *counts_path = getenv("TAP_COUNTS"), *record_path = getenv("TAP_RECORD");
	FILE *file = counts_path ? fopen(counts_path, "r+") : NULL;

	if (!file)
		abort();
	counts = mmap(NULL, sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
	fclose(file);
	record = record_path ? fopen(record_path, "w") : NULL;
	*(void **)&next_send = dlsym(RTLD_NEXT, "umad_send");
	if (counts == MAP_FAILED || (record_path && !record))
		abort();
}

static void count(const struct umad_hdr *smp)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	uint64_t now = time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;

	if (counts->smps++ && !counts->blocks && now - counts->last_smp_at > counts->longest_pause)
		counts->longest_pause = now - counts->last_smp_at;
	counts->last_smp_at = now;
	if (record)
		fwrite(smp, MAD_SIZE, 1, record);
	if (smp->method != UMAD_METHOD_SET)
		return;
	counts->smps_to_last_set = counts->smps;
	counts->last_set_at = now;
	if (be16toh(smp->attr_id) != UMAD_SM_ATTR_LINEAR_FT)
		return;
	counts->blocks++;
	counts->last_block_at = now;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const struct umad_hdr *mad = umad_get_mad(umad);

	if ((mad->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	     mad->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED) &&
	    (mad->method == UMAD_METHOD_GET || mad->method == UMAD_METHOD_SET)) {
		pthread_mutex_lock(&lock);
		count(mad);
		pthread_mutex_unlock(&lock);
	}
	return next_send(portid, agentid, umad, length, timeout_ms, retries);
}
