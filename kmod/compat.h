/* SPDX-License-Identifier: GPL-2.0 */
/* Every test of the kernel's version. What can be probed at run time is, in hooks.c. */
#ifndef VERNIER_COMPAT_H
#define VERNIER_COMPAT_H

#include <linux/ftrace.h>
#include <linux/version.h>

#define COMPAT_RELEASE (LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL)

#if COMPAT_RELEASE < 601
#error "Vernier needs Linux 6.1 or later"
#endif

#if !defined(CONFIG_DYNAMIC_FTRACE) || !defined(CONFIG_KRETPROBES)
#error "Vernier needs CONFIG_DYNAMIC_FTRACE and CONFIG_KRETPROBES"
#endif

/* The hooks take spinlocks where they cannot sleep. */
#ifdef CONFIG_PREEMPT_RT
#error "Vernier's module does not support CONFIG_PREEMPT_RT"
#endif

/* Reading a traced function's arguments without having every register saved. */
#if COMPAT_RELEASE >= 602
#define COMPAT_FTRACE_FLAGS \
	(IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) ? 0 : FTRACE_OPS_FL_SAVE_REGS)
#elif defined(CONFIG_X86_64)
#define COMPAT_FTRACE_FLAGS 0
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#else
#define COMPAT_FTRACE_FLAGS FTRACE_OPS_FL_SAVE_REGS
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument(ftrace_get_regs(fregs), n)
#endif

#endif
