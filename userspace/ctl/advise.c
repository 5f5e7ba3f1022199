// SPDX-License-Identifier: MIT
#include "ctl/command.h"

const struct command command_advise = { .name = "advise", .summary = "" };
