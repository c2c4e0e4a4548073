/* Which server an adapter is in. Only its name tells, and a host may name it as it likes. */
#pragma once

#include "sm/fabric/fabric.h"

enum { MAX_ADAPTERS = 64 }; /* a name with more is not that of one server */

/* "n01" for "n01.example.org mlx5_0"; empty for a switch, or an adapter that no host has named. */
struct label server_name(const struct node *node);

/* "mlx5_0" for the same. */
const char *adapter_name(const struct node *node);
