/* Writes a fabric's cables as a sheet, which diff reads back as a plan. */
#pragma once

#include <stdio.h>

#include "sm/fabric/fabric.h"

void sheet_write(FILE *out, const struct fabric *fabric);
