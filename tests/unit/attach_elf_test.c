// SPDX-License-Identifier: MIT
/* Finding functions in the real, stripped libibverbs, and in damaged copies. */
#include <dlfcn.h>
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "daemon/attach_code.h"
#include "daemon/attach_elf.h"
#include "unit/support/random.h"

FIXTURE(library)
{
	void *handle;
	int process_fd;
	struct attach_code code;
	struct code_mapping *file;
	uint64_t offset; /* of the current ibv_modify_qp, by the dynamic linker */
	struct error error;
};

FIXTURE_SETUP(library)
{
	uintptr_t address;
	Dl_info info;

	self->handle = dlopen("libibverbs.so.1", RTLD_LAZY);
	ASSERT_NE(NULL, self->handle);
	address = (uintptr_t)dlvsym(self->handle, "ibv_modify_qp", "IBVERBS_1.1");
	self->process_fd = open("/proc/self", O_PATH);
	ASSERT_EQ(0, attach_code_read(&self->code, self->process_fd, &self->error));
	self->file = attach_code_find(&self->code, address);
	ASSERT_NE(NULL, self->file);
	self->offset = address - self->file->start + self->file->offset;

	/* By name, since map_files is for root only. */
	ASSERT_NE(0, dladdr((void *)address, &info));
	self->file->fd = open(info.dli_fname, O_RDONLY);
}

FIXTURE_TEARDOWN(library)
{
	attach_code_free(&self->code);
	close(self->process_fd);
}

TEST_F(library, the_default_version_is_found)
{
	uint64_t offset = 0;

	EXPECT_TRUE(self->file->probeable);
	EXPECT_EQ(0, strncmp(self->file->name, "libibverbs.so", 13));
	EXPECT_EQ(0, attach_elf_find_function(self->file->fd, "ibv_modify_qp", &offset, NULL));
	EXPECT_EQ(self->offset, offset);
	EXPECT_EQ(-ENOENT, attach_elf_find_function(self->file->fd, "ibv_modify", &offset, NULL));
	EXPECT_EQ(-ENOENT, attach_elf_find_function(self->file->fd, "free", &offset, NULL));
}

TEST_F(library, only_a_function_s_first_byte_passes)
{
	EXPECT_EQ(0, attach_elf_check_function(self->file->fd, self->offset, NULL));
	for (int inside = 1; inside < 16; inside++)
		EXPECT_EQ(-EFAULT,
			  attach_elf_check_function(self->file->fd, self->offset + inside, NULL));
	EXPECT_EQ(-EFAULT, attach_elf_check_function(self->file->fd, 0, NULL));
	EXPECT_EQ(-EFAULT, attach_elf_check_function(self->file->fd, UINT64_MAX, NULL));
}

TEST_F(library, data_and_made_code_are_refused)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct code_mapping *mapping;

	attach_code_free(&self->code);
	ASSERT_EQ(0, attach_code_read(&self->code, self->process_fd, NULL));
	EXPECT_EQ(NULL, attach_code_find(&self->code, (uintptr_t)&mapping));
	mapping = attach_code_find(&self->code, (uintptr_t)page);
	ASSERT_NE(NULL, mapping);
	EXPECT_EQ(-ENOEXEC, attach_code_open(&self->code, mapping, &self->error));
	EXPECT_STREQ("anonymous memory: only a file's read-only code can be probed",
		     self->error.text);
}

/* The tables are at both ends of the file. The sanitizers judge the damaged rounds. */
TEST_F(library, damaged_files_are_survived)
{
	off_t size = lseek(self->file->fd, 0, SEEK_END);
	int copy = memfd_create("library", 0);
	uint64_t seed = 1, offset;
	int refused = 0;

	for (int round = 0; round < 400; round++) {
		off_t start = 0;

		lseek(copy, 0, SEEK_SET);
		ASSERT_EQ(size, sendfile(copy, self->file->fd, &start, size));
		for (int i = 0; i < 12; i++) {
			uint64_t noise = random_next(&seed);
			off_t place = random_below(&seed, i % 2 ? 800 : 2000);

			ASSERT_EQ(1, pwrite(copy, &noise, 1, i % 2 ? place : size - 1 - place));
		}
		if (round % 8 == 0)
			ASSERT_EQ(0, ftruncate(copy, random_below(&seed, size)));
		refused += !!attach_elf_check_function(copy, self->offset, NULL);
		refused += !!attach_elf_find_function(copy, "ibv_modify_qp", &offset, NULL);
	}
	EXPECT_GT(refused, 50);
	ASSERT_EQ(0, ftruncate(copy, 0));
	EXPECT_EQ(-ENOEXEC, attach_elf_check_function(copy, self->offset, &self->error));
	EXPECT_STREQ("not a 64-bit ELF program or library", self->error.text);
	close(copy);
}

TEST(only_ucx_on_mlx5_may_bypass_verbs)
{
	struct code_mapping mappings[] = {
		{ .start = 10, .end = 20, .name = "libmlx5.so.1.24.44.0" },
		{ .start = 20, .end = 30, .name = "librxe-rdmav34.so" },
		{ .start = 30, .end = 40, .name = "libuct_ib.so.0.0.0" },
	};
	struct attach_code code = { .mappings = { mappings, 3, 3 } };

	EXPECT_TRUE(attach_code_may_bypass(&code, 19));
	EXPECT_FALSE(attach_code_may_bypass(&code, 20));
	code.mappings.count = 2;
	EXPECT_FALSE(attach_code_may_bypass(&code, 19));
}

TEST_HARNESS_MAIN
