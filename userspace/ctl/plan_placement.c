// SPDX-License-Identifier: MIT
#include "ctl/command.h"

const struct command command_plan_placement = { .name = "plan placement", .summary = "" };
