/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family that <vernier/module.h> specifies. */
#ifndef VERNIER_NETLINK_H
#define VERNIER_NETLINK_H

int commands_init(void);
void commands_exit(void);

#endif
