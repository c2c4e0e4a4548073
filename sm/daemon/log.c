/* The log: one line for each event, in the form that suits where it goes. */
#include "sm/daemon/log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* systemd names the journal's stream by device and inode; see systemd.exec(5). */
struct log log_to(FILE *file)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char own[64];

	if (!stream || fstat(fileno(file), &status))
		return (struct log){ .file = file };
	snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return (struct log){ .file = file, .journal = !strcmp(own, stream) };
}

void log_line(const struct log *log, enum severity severity, const char *text)
{
	static const char *const priorities[] = { "<6>", "<4>", "<3>" };
	static const char *const labels[] = { "", "warning: ", "error: " };
	char cleaned[sizeof(struct problem)], stamp[32];
	struct timespec now;
	struct tm parts;

	text_clean(cleaned, sizeof(cleaned), text, strlen(text));
	if (log->journal) {
		fprintf(log->file, "%s%s\n", priorities[severity], cleaned);
		return;
	}
	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&now.tv_sec, &parts));
	fprintf(log->file, "%s.%03ld %s%s\n", stamp, now.tv_nsec / 1000000, labels[severity],
		cleaned);
}
