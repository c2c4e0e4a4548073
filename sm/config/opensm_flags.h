/* What to tell someone who gives ibsmd one of OpenSM's flags. */
#pragma once

#include "sm/config/syntax/reader.h"

/* If the flag is OpenSM's, short or long, complains with what to do instead and returns true. */
bool explain_opensm_flag(struct reader *reader, const char *flag);
