// SPDX-License-Identifier: MIT
#include "ctl/command.h"

const struct command command_simulate = { .name = "simulate", .summary = "" };
