/* SPDX-License-Identifier: MIT */
/* A value to print. Its type gives it a unit in text; in JSON it is exact. */
#ifndef CTL_VALUE_H
#define CTL_VALUE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define VALUE_TEXT_SIZE 512

enum value_type {
	VALUE_NULL, /* "-", or its text */
	VALUE_TEXT,
	VALUE_BOOL, /* "yes" */
	VALUE_NUMBER, /* "4711": an identifier */
	VALUE_COUNT, /* "1,056" */
	VALUE_BYTES, /* "18.0 MiB" */
	VALUE_DURATION, /* "2.5 ms", from nanoseconds */
	VALUE_TIME, /* "2026-03-01 14:30:00" in the local zone; in JSON, RFC 3339 in UTC */
	VALUE_SHARE, /* "12.5%", or 0.125 */
	VALUE_BAR, /* a share, drawn */
	VALUE_REAL, /* "0.58" */
	VALUE_LIST, /* "a, b", or an array of strings */
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
	STYLE_CHART
};

/* It borrows its text. */
struct value {
	enum value_type type;
	enum style style;
	uint64_t number; /* of a list: its length */
	union {
		const char *text;
		const char *const *list;
		double share;
	};
};

#define value_of(kind, integer) ((struct value){ .type = (kind), .number = (integer) })
#define value_bool(truth) value_of(VALUE_BOOL, !!(truth))
#define value_number(integer) value_of(VALUE_NUMBER, integer)
#define value_count(integer) value_of(VALUE_COUNT, integer)
#define value_bytes(bytes) value_of(VALUE_BYTES, bytes)
#define value_duration(ns) value_of(VALUE_DURATION, ns)
#define value_real(real) ((struct value){ .type = VALUE_REAL, .share = (real) })
#define value_list(items, count) \
	((struct value){ .type = VALUE_LIST, .number = (count), .list = (items) })

/* null in JSON; in text @words, or "-" for NULL. */
#define value_null(words) ((struct value){ .type = VALUE_NULL, .text = (words) })

/* NULL and "" are null. */
static inline struct value value_text(const char *text)
{
	return text && *text ? (struct value){ .type = VALUE_TEXT, .text = text } :
			       value_null(NULL);
}

static inline struct value value_if(bool known, struct value value)
{
	return known ? value : value_null(NULL);
}

/* 0 is null. */
static inline struct value value_time(uint64_t time_ns)
{
	return value_if(time_ns, value_of(VALUE_TIME, time_ns));
}

/* @type is VALUE_SHARE or VALUE_BAR. A share of nothing is null. */
static inline struct value value_share(enum value_type type, uint64_t part, uint64_t whole)
{
	if (!whole)
		return value_null(type == VALUE_BAR ? "" : NULL);
	return (struct value){ .type = type,
			       .style = type == VALUE_BAR ? STYLE_CHART : STYLE_PLAIN,
			       .share = (double)part / (double)whole };
}

static inline struct value value_styled(enum style style, struct value value)
{
	value.style = style;
	return value;
}

/* @value as people read it, in @buffer or in its own text. Not yet safe for a terminal. */
const char *value_format(struct value value, char buffer[VALUE_TEXT_SIZE]);

/* The same in a buffer that lasts to the end of the block, for use among printf()'s arguments. */
#define value_string(value) value_format(value, (char[VALUE_TEXT_SIZE]){ 0 })

void value_write_json(struct value value, FILE *stream);

#endif
