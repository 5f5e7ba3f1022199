/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module, from the outside in:
 *
 *   netlink.c       commands
 *   session.c       the device node, and each reader's rings
 *   device.c        RDMA devices, their events, and which sessions watch them
 *   qp.c            the table of queue pairs, and the records made from it
 *   hooks.c         which kernel functions are hooked, and when
 *   probe.c         how one is hooked
 *   verbs.c         handlers: the life of a queue pair
 *   soft_roce.c     handlers: packets and completions of rdma_rxe
 *   kernel_users.c  handlers: posts and polls of other modules
 *
 * Handlers only read what the hooked function was given. They may run in any
 * context but NMI, always under rcu_read_lock(), and never sleep.
 *
 * Lock order: control_mutex, a device's table of queue pairs, a session's event_lock.
 */
#ifndef VERNIER_MAIN_H
#define VERNIER_MAIN_H

#include <linux/mutex.h>

/* Serialises changes to sessions, devices and hooks. No handler takes it. */
extern struct mutex control_mutex;

#endif
