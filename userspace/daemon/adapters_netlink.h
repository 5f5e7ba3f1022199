/* SPDX-License-Identifier: MIT */
/* Requests to the kernel's RDMA netlink. Errors are negative errnos. */
#ifndef DAEMON_ADAPTERS_NETLINK_H
#define DAEMON_ADAPTERS_NETLINK_H

#include <netlink/attr.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>

/* The attributes of a message or of a table's entry, by type. */
typedef struct nlattr *nldev_fields[RDMA_NLDEV_ATTR_MAX];

struct nldev_request {
	unsigned int command; /* RDMA_NLDEV_CMD_* */
	bool single; /* one object, not a dump */
	struct {
		int type; /* 0: unused */
		uint32_t value;
	} arguments[2];
	/* Called for each entry of the attribute @table, or for each message where that is 0. */
	int table;
	int (*visit)(void *context, nldev_fields fields);
	void *context;

	bool split; /* set where the kernel may have taken more than one pass over its list */
};

/* An open socket keeps ib_core loaded, and opening one loads it: hold it briefly. */
int nldev_open(struct nl_sock **socket);
void nldev_close(struct nl_sock *socket);

/* Returns 0 only after the whole answer. After a failed dump the socket is fit only for closing. */
int nldev_ask(struct nl_sock *socket, struct nldev_request *request);

/* Call @visit for each entry of @table, which may be NULL, until one fails. */
int nldev_walk(struct nlattr *table, int (*visit)(void *context, nldev_fields fields),
	       void *context);

/* A field of any width; 0 where it is absent. */
uint64_t nldev_number(nldev_fields fields, int type);

/* A field as printable text; empty where it is absent. */
void nldev_text(nldev_fields fields, int type, char *text, size_t size);

#endif
