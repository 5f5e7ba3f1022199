// SPDX-License-Identifier: MIT
/* Why the module is not loaded, found without trying to load it. */
#include <string.h>

#include "ctl/doctor.h"
#include "ctl/doctor_elf.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_ATTRIBUTE_BYTES 4

#define OR_GO_WITHOUT "; or go without it: \"module = off\" in [sources]"
#define MEND_BUILD "run \"make module install-module\" with this kernel's headers" OR_GO_WITHOUT

/* Why this kernel takes only signed modules, or NULL. */
static const char *signature_demand(void)
{
	struct host_text lockdown = host_read("/sys/kernel/security/lockdown");
	bool secure_boot = host_read(SECURE_BOOT).text[EFI_ATTRIBUTE_BYTES] == 1;
	bool locked = strstr(lockdown.text, "[integrity]") ||
		      strstr(lockdown.text, "[confidentiality]");
	bool enforced = host_read("/sys/module/module/parameters/sig_enforce").text[0] == 'Y';

	/* Secure Boot alone demands nothing, where the kernel says that it is not locked down. */
	if (secure_boot && (locked || enforced || !lockdown.text[0]))
		return "Secure Boot";
	if (locked)
		return "lockdown";
	return enforced ? "module.sig_enforce" : NULL;
}

static void check_signature(struct doctor *doctor, const struct module_file *file, const char *path)
{
	const char *demand = signature_demand();

	if (demand && !module_file_signed(file))
		doctor_problem(doctor, DOCTOR_MODULE,
			       "sign it with the kernel's sign-file, and enrol the key with "
			       "\"mokutil --import\"" OR_GO_WITHOUT,
			       "%s is unsigned, and %s allows only signed modules", path, demand);
	else if (demand)
		doctor_unknown(doctor, "%s is signed, but under %s its key must be enrolled too",
			       path, demand);
}

static void check_release(struct doctor *doctor, const struct module_file *file, const char *path)
{
	struct host_text release = host_kernel_release();
	const char *magic = module_file_info(file, "vermagic");
	size_t length = strcspn(magic, " ");

	if (length == strlen(release.text) && !strncmp(magic, release.text, length))
		return;
	/* With symbol versions the kernel goes by those, and ignores the release. */
	if (strstr(magic, " modversions"))
		doctor_note(doctor, MEND_BUILD, "%s was built for %.*s, and may not load on %s",
			    path, (int)length, magic, release.text);
	else
		doctor_problem(doctor, DOCTOR_MODULE, MEND_BUILD,
			       "%s was built for %.*s, not for %s", path, (int)length, magic,
			       release.text);
}

static void check_symbols(struct doctor *doctor, const struct module_file *file, const char *path)
{
	struct host_text stack_path = host_installed_module("ib_core");
	struct symbol_comparison comparison;
	struct module_file stack;
	struct error error;

	if (!stack_path.text[0]) {
		doctor_unknown(doctor,
			       "no ib_core.ko is installed to compare symbol versions with");
		return;
	}
	if (module_file_open(&stack, stack_path.text, &error)) {
		doctor_unknown(doctor, "cannot compare symbol versions: %s", error.text);
		return;
	}
	comparison = module_file_compare(file, &stack);
	if (comparison.differing)
		doctor_problem(
			doctor, DOCTOR_MODULE,
			"build it with the headers and the Module.symvers of that RDMA "
			"stack" OR_GO_WITHOUT,
			"%s disagrees with %s about the versions of %zu of %zu symbols, such "
			"as %s: it was built for another RDMA stack",
			path, stack_path.text, comparison.differing, comparison.compared,
			comparison.example);
	else if (comparison.compared)
		doctor_ok(doctor, "the versions of its %zu RDMA symbols agree with %s",
			  comparison.compared, stack_path.text);
	else
		doctor_unknown(doctor, "%s and %s have no symbol versions to compare", path,
			       stack_path.text);
	module_file_close(&stack);
}

static void check_file(struct doctor *doctor, const char *path)
{
	struct module_file file;
	struct error error;
	bool blocked = false;

	if (module_file_open(&file, path, &error)) {
		doctor_problem(doctor, DOCTOR_MODULE, MEND_BUILD, "%s", error.text);
		return;
	}
	check_release(doctor, &file, path);
	check_signature(doctor, &file, path);
	check_symbols(doctor, &file, path);
	module_file_close(&file);

	vector_for_each(finding, &doctor->findings)
		blocked |= finding->blocks == DOCTOR_MODULE && finding->check == doctor->check;
	if (!blocked)
		doctor_problem(doctor, 0,
			       doctor->status ? "load it with modprobe or insmod, and run "
						"\"vernierctl reload\"" :
						"\"vernierctl start\" loads it",
			       "%s is not loaded", path);
}

void check_module(struct doctor *doctor)
{
	struct host_text path = host_built_module();

	if (host_has(HOST_MODULE_LOADED)) {
		doctor_ok(doctor, "vernier.ko is loaded");
		return;
	}
	if (!path.text[0])
		path = host_installed_module("vernier");

	if (!host_has("/proc/modules"))
		doctor_problem(doctor, DOCTOR_MODULE, "use a kernel that does" OR_GO_WITHOUT,
			       "this kernel does not load modules");
	else if (host_read("/proc/sys/kernel/modules_disabled").text[0] == '1')
		doctor_problem(doctor, DOCTOR_MODULE, "load it earlier in the boot" OR_GO_WITHOUT,
			       "kernel.modules_disabled forbids loading modules");
	else if (!path.text[0])
		doctor_problem(doctor, DOCTOR_MODULE, MEND_BUILD,
			       "no vernier.ko is installed for kernel %s",
			       host_kernel_release().text);
	else
		check_file(doctor, path.text);
}
