/* SPDX-License-Identifier: MIT */
/* The variables by which a user, or "vernierctl run", instructs the library. */
#ifndef FILES_VARIABLES_H
#define FILES_VARIABLES_H

#define DISABLE_VARIABLE "VERNIER_DISABLE"
#define LEVEL_VARIABLE "VERNIER_LEVEL"
#define CONFIG_VARIABLE "VERNIER_CONFIG"
#define OUTPUT_VARIABLE "VERNIER_OUTPUT"
/* KEY=VALUE,KEY=VALUE; a backslash takes the next character as it is. */
#define LABELS_VARIABLE "VERNIER_LABELS"
#define LABELS_MAX 64
#define LABEL_MAX_BYTES 1024

/* Open MPI forwards names that begin so, whatever their value. They stand in for the above. */
#define FORWARDED_PREFIX "OMPI_"

/* Without OUTPUT_VARIABLE and a daemon: this and the job's id, in the working directory. */
#define DEFAULT_OUTPUT_PREFIX "vernier-"

#endif
