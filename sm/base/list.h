/* The lists of <sys/queue.h>, with the one loop that glibc's lacks. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

/* As in BSD's <sys/queue.h>: the body may free `each`. */
#define LIST_FOREACH_SAFE(each, head, field, next) \
	for ((each) = LIST_FIRST(head); (each) && ((next) = LIST_NEXT(each, field), true); \
	     (each) = (next))
