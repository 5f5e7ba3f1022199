/* SPDX-License-Identifier: MIT */
/* The allow-list of anonymize.h: which fields stay, and in what form. */
#ifndef ANALYSIS_ANONYMIZE_RULES_H
#define ANALYSIS_ANONYMIZE_RULES_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

enum treatment {
	TREAT_DROP,
	TREAT_KEEP, /* a number; or a message, whose own fields have rules */
	TREAT_TIME, /* moved, by the same amount as every other */
	TREAT_NUMBER, /* numbered from 1; 0 stays */
	TREAT_LID,
	TREAT_GID,
	TREAT_NAME, /* "host1", "host2"; "" stays */
	TREAT_TERM, /* kept where it is a term of MPI, OpenSHMEM or RDMA; else a name */
};

struct anonymize_rule {
	const ProtobufCMessageDescriptor *message;
	const char *fields; /* with a space after each */
	enum treatment treatment;
	const char *series; /* equal values of one series stay equal; it begins each name */
};

/* NULL for a field that is dropped, as any that a later release adds is. */
const struct anonymize_rule *anonymize_rule_find(const ProtobufCMessageDescriptor *message,
						 const char *field);

/* Whether @text can stay as it is in a field of @rule. */
bool anonymize_text_is_public(const struct anonymize_rule *rule, const char *text);

#endif
