/* SPDX-License-Identifier: MIT */
/* Reading the daemon's status. A member may be missing or of any type: it may be another release. */
#ifndef CTL_STATUS_H
#define CTL_STATUS_H

#include <json-c/json.h>

#include "ctl/value.h"

/* @path is a key, or several with dots between. NULL where it is missing, or @object is NULL. */
struct json_object *status_member(struct json_object *object, const char *path);

/* "" or 0 where it is missing. */
const char *status_text(struct json_object *object, const char *path);
uint64_t status_number(struct json_object *object, const char *path);

/* A number to print as @type; null where it is missing. */
struct value status_value(struct json_object *object, const char *path, enum value_type type);

/* Item @index of the list at @path, or NULL past its end. */
struct json_object *status_item(struct json_object *object, const char *path, size_t index);

/* A source's drops in words: "3 ring_full, 1 missed_probe". Empty where it names none. */
void status_drop_causes(struct json_object *source, char *text, size_t size);

#endif
