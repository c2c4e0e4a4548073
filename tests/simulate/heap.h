/* How much of the heap is in use, under a sanitizer's allocator or the C library's. */
#pragma once

#include <malloc.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static inline size_t heap_in_use(void)
{
	if (__sanitizer_get_current_allocated_bytes)
		return __sanitizer_get_current_allocated_bytes();
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}
