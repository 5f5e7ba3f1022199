/* SPDX-License-Identifier: MIT */
/* Programs that the dynamic linker preloads nothing into. */
#ifndef CTL_RUN_PROGRAM_H
#define CTL_RUN_PROGRAM_H

/*
 * Why not, such as "is linked statically", if @word of a command line names such a program.
 * Otherwise NULL.
 */
const char *program_obstacle(const char *word);

#endif
