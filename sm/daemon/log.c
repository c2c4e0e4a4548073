/* The log: one line for each event, in the form that suits where it goes. */
#include "sm/daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sm/base/memory.h"

enum { QUEUE_SIZE = 1 << 20, CLOSING_SECONDS = 2, LINE_SIZE = sizeof(struct problem) + 64 };

/* The queue is a pipe of our own, which takes a line whole or not at all. */
struct log_writer {
	int queue[2], out;
	pthread_t thread;
	unsigned int lines_lost;
};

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

/* Standard error may be shared with other programs, so it cannot be made non-blocking itself. */
static void *pass_lines_on(void *argument)
{
	const struct log_writer *writer = argument;
	char bytes[PIPE_BUF];

	for (ssize_t size;
	     (size = TEMP_FAILURE_RETRY(read(writer->queue[0], bytes, sizeof(bytes)))) > 0;)
		for (ssize_t done = 0, put = 1; done < size && put > 0; done += put)
			put = TEMP_FAILURE_RETRY(write(writer->out, bytes + done, size - done));
	return NULL;
}

void log_detach(struct log *log)
{
	struct log_writer *writer = allocate(1, sizeof(*writer));

	or_die(pipe2(writer->queue, O_CLOEXEC) ? NULL : writer);
	fcntl(writer->queue[1], F_SETFL, O_NONBLOCK);
	fcntl(writer->queue[1], F_SETPIPE_SZ, QUEUE_SIZE);
	writer->out = fileno(log->file);
	or_die(pthread_create(&writer->thread, NULL, pass_lines_on, writer) ? NULL : writer);
	log->writer = writer;
}

void log_close(struct log *log)
{
	struct log_writer *writer = log->writer;
	struct timespec deadline;

	if (!writer)
		return;
	log->writer = NULL;
	close(writer->queue[1]);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += CLOSING_SECONDS;
	if (pthread_timedjoin_np(writer->thread, NULL, &deadline)) {
		pthread_cancel(writer->thread);
		pthread_join(writer->thread, NULL);
	}
	close(writer->queue[0]);
	free(writer);
}

static bool put_line(const struct log *log, enum severity severity, const char *text)
{
	static const char *const priorities[] = { "<6>", "<4>", "<3>" };
	static const char *const labels[] = { "", "warning: ", "error: " };
	char line[LINE_SIZE], stamp[32];
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&now.tv_sec, &parts));
	if (log->journal)
		snprintf(line, sizeof(line), "%s%s\n", priorities[severity], text);
	else
		snprintf(line, sizeof(line), "%s.%03ld %s%s\n", stamp, now.tv_nsec / 1000000,
			 labels[severity], text);
	return log->writer ? write(log->writer->queue[1], line, strlen(line)) > 0
			   : fputs(line, log->file) >= 0;
}

void log_line(const struct log *log, enum severity severity, const char *text)
{
	struct log_writer *writer = log->writer;
	char line[sizeof(struct problem)];

	if (writer && writer->lines_lost) {
		snprintf(
			line, sizeof(line),
			"%u lines were lost here, as the log was not being read; `ibsmquery events` may have them",
			writer->lines_lost);
		if (put_line(log, SEVERITY_WARNING, line))
			writer->lines_lost = 0;
	}
	text_clean(line, sizeof(line), text, strlen(text));
	if (!put_line(log, severity, line) && writer)
		writer->lines_lost++;
}
