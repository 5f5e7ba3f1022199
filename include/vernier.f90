! SPDX-License-Identifier: MIT
! Name the phases of a program for Vernier, and read what it has counted so far.
!
! Fortran 2003. Compile this file with the program: a module file suits only the compiler that
! made it. The calls do nothing where libvernier is not loaded. vernier.h describes them.
module vernier
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: vernier_pattern_begin, vernier_pattern_end, vernier_active
  public :: vernier_histogram_read, vernier_peers_read

  integer, parameter, public :: VERNIER_SIZES = 0, VERNIER_DURATIONS = 1, VERNIER_GAPS = 2, &
    VERNIER_INSTANCE_DURATIONS = 3, VERNIER_INSTANCE_BYTES = 4, VERNIER_PARTNERS = 5, &
    VERNIER_FAN_IN = 6, VERNIER_RANK_DISTANCES = 7, VERNIER_BLOCK_BYTES = 8, &
    VERNIER_STRIDE_BYTES = 9
  integer, parameter, public :: VERNIER_LAYER_TOP = 0, VERNIER_LAYER_VERBS = 1, &
    VERNIER_LAYER_MPI = 2, VERNIER_LAYER_SHMEM = 3
  integer, parameter, public :: VERNIER_OP_OUTBOUND = 0, VERNIER_OP_SEND = 1, &
    VERNIER_OP_WRITE = 2, VERNIER_OP_READ = 3, VERNIER_OP_ATOMIC = 4, VERNIER_OP_RECV = 5, &
    VERNIER_OP_COLLECTIVE = 6
  integer, parameter, public :: VERNIER_ANY_PEER = -1
  integer, parameter, public :: VERNIER_NESTED = 1, VERNIER_PARTIAL = 2
  integer, parameter, public :: VERNIER_INACTIVE = -1, VERNIER_INVALID = -2, &
    VERNIER_UNSUPPORTED = -3, VERNIER_NOT_RECORDED = -4, VERNIER_NO_MEMORY = -5

  ! An edge past the range of the kind reads as huge().
  type, bind(C), public :: vernier_bucket
    integer(c_int64_t) :: lowest, highest, count, sum
  end type

  type, bind(C), public :: vernier_peer
    integer(c_int64_t) :: rank, count, sum
  end type

  type, bind(C) :: query_type
    integer(c_int32_t) :: size, histogram, layer, op, peer, flags
    type(c_ptr) :: pattern
  end type

  type, bind(C) :: entry_table
    integer(c_size_t) :: size
    type(c_funptr) :: pattern_begin_n, pattern_end, active, histogram_read, peers_read
  end type

  abstract interface
    subroutine begin_entry(name, length) bind(C)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine

    subroutine end_entry() bind(C)
    end subroutine

    integer(c_int) function active_entry() bind(C)
      import
    end function

    integer(c_int) function read_entry(query, results, capacity) bind(C)
      import
      type(query_type), intent(in) :: query
      type(c_ptr), value :: results
      integer(c_int), value :: capacity
    end function
  end interface

  interface
    type(c_ptr) function dlsym(handle, name) bind(C, name="dlsym")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  ! The table's address, in one word so that threads may race to set it.
  integer(c_intptr_t), parameter :: NOT_SOUGHT = -1
  integer(c_intptr_t), volatile, save :: table_address = NOT_SOUGHT

contains

  ! Every procedure is recursive, which keeps its variables on the calling thread's stack.
  recursive logical function table_find(table)
    type(entry_table), pointer, intent(out) :: table
    integer(c_intptr_t) :: address

    address = table_address
    if (address == NOT_SOUGHT) then
      address = transfer(dlsym(c_null_ptr, "vernier_entry_points" // c_null_char), address)
      table_address = address
    end if
    table_find = address /= 0
    nullify(table)
    if (table_find) call c_f_pointer(transfer(address, c_null_ptr), table)
  end function

  ! Trailing blanks are no part of a name.
  recursive subroutine vernier_pattern_begin(name)
    character(len=*), intent(in) :: name
    type(entry_table), pointer :: table
    procedure(begin_entry), pointer :: begin

    if (.not. table_find(table)) return
    call c_f_procpointer(table%pattern_begin_n, begin)
    call begin(name, len_trim(name, c_size_t))
  end subroutine

  recursive subroutine vernier_pattern_end()
    type(entry_table), pointer :: table
    procedure(end_entry), pointer :: finish

    if (.not. table_find(table)) return
    call c_f_procpointer(table%pattern_end, finish)
    call finish()
  end subroutine

  recursive logical function vernier_active()
    type(entry_table), pointer :: table
    procedure(active_entry), pointer :: active

    vernier_active = table_find(table)
    if (.not. vernier_active) return
    call c_f_procpointer(table%active, active)
    vernier_active = active() /= 0
  end function

  recursive integer function query_run(address, results, capacity, histogram, pattern, layer, op, &
                                       peer, flags)
    type(c_funptr), intent(in) :: address
    type(c_ptr), intent(in) :: results
    integer, intent(in) :: capacity
    integer, intent(in), optional :: histogram, layer, op, peer, flags
    character(len=*), intent(in), optional :: pattern
    character(kind=c_char), allocatable, target :: name(:)
    procedure(read_entry), pointer :: run
    type(query_type) :: query

    query = query_type(0, VERNIER_SIZES, VERNIER_LAYER_TOP, VERNIER_OP_OUTBOUND, &
                       VERNIER_ANY_PEER, 0, c_null_ptr)
    query%size = size(transfer(query, [c_null_char]), kind=c_int32_t)
    if (present(histogram)) query%histogram = int(histogram, c_int32_t)
    if (present(layer)) query%layer = int(layer, c_int32_t)
    if (present(op)) query%op = int(op, c_int32_t)
    if (present(peer)) query%peer = int(peer, c_int32_t)
    if (present(flags)) query%flags = int(flags, c_int32_t)
    if (present(pattern)) then
      allocate(name(len_trim(pattern) + 1))
      name(:) = transfer(trim(pattern) // c_null_char, c_null_char, size(name))
      query%pattern = c_loc(name)
    end if
    call c_f_procpointer(address, run)
    query_run = run(query, results, int(capacity, c_int))
  end function

  ! Give the optional arguments by keyword. They are the members of a struct vernier_query.
  recursive integer function vernier_histogram_read(buckets, histogram, pattern, layer, op, peer, &
                                                    flags) result(found)
    type(vernier_bucket), intent(inout) :: buckets(:)
    integer, intent(in), optional :: histogram, layer, op, peer, flags
    character(len=*), intent(in), optional :: pattern
    type(vernier_bucket), allocatable, target :: copy(:)
    type(entry_table), pointer :: table
    integer :: i

    found = VERNIER_INACTIVE
    if (.not. table_find(table)) return
    allocate(copy(size(buckets) + 1))
    found = query_run(table%histogram_read, c_loc(copy), size(buckets), histogram, pattern, &
                      layer, op, peer, flags)
    do i = 1, min(found, size(buckets))
      buckets(i) = copy(i)
      if (copy(i)%lowest < 0) buckets(i)%lowest = huge(copy(i)%lowest)
      if (copy(i)%highest < 0) buckets(i)%highest = huge(copy(i)%highest)
    end do
  end function

  recursive integer function vernier_peers_read(peers, histogram, pattern, layer, op, peer, &
                                                flags) result(found)
    type(vernier_peer), intent(inout) :: peers(:)
    character(len=*), intent(in), optional :: pattern
    integer, intent(in), optional :: histogram, layer, op, peer, flags
    type(entry_table), pointer :: table
    type(vernier_peer), allocatable, target :: copy(:)

    found = VERNIER_INACTIVE
    if (.not. table_find(table)) return
    allocate(copy(size(peers) + 1))
    found = query_run(table%peers_read, c_loc(copy), size(peers), histogram, pattern, layer, op, &
                      peer, flags)
    peers(:min(found, size(peers))) = copy(:min(found, size(peers)))
  end function

end module
