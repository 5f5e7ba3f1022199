! SPDX-License-Identifier: MIT
! Collectives built from remote assignments, each in a pattern of its name. The root is rank 3.
program by_hand_coarrays
  use vernier
  implicit none
  integer, parameter :: block = 128, most = 16, root = 3
  integer(8) :: box(block * most)[*], own(block * most)
  integer :: rank, ranks, place, total

  rank = this_image() - 1
  ranks = num_images()
  place = modulo(rank - root, ranks)
  total = ranks * (ranks - 1) / 2
  if (ranks > most .or. ranks <= root) error stop 'from 4 to 16 images'

  call begin('broadcast-linear'); call broadcast_linear; call finish
  call begin('broadcast-tree'); call broadcast_tree; call finish
  call begin('scatter-linear'); call scatter_linear; call finish
  call begin('scatter-tree'); call scatter_tree; call finish
  call begin('gather-linear'); call gather_linear; call finish
  call begin('gather-tree'); call gather_tree; call finish
  call begin('reduce-linear'); call reduce_linear; call finish
  call begin('reduce-tree'); call reduce_tree; call finish
  call begin('allgather-ring'); call allgather_ring; call finish
  call begin('allreduce-ring'); call allreduce_ring; call finish
  call begin('allreduce-doubling'); call allreduce_doubling; call finish
  call begin('alltoall-linear'); call alltoall_linear; call finish

contains

  subroutine begin(name)
    character(*), intent(in) :: name
    box = rank
    own = rank
    sync all
    call vernier_pattern_begin(name)
  end subroutine

  subroutine finish
    call vernier_pattern_end()
    sync all
  end subroutine

  ! The image that is so many places after the root.
  integer function image(at)
    integer, intent(in) :: at
    image = mod(at + root, ranks) + 1
  end function

  ! Write words of "own" into the box of an image. Both offsets are from 0.
  subroutine put(to, there, here, words)
    integer, intent(in) :: to, there, here, words
    box(there + 1:there + words)[to] = own(here + 1:here + words)
  end subroutine

  subroutine expect(index, value)
    integer, intent(in) :: index, value
    if (any(box(index * block + 1:(index + 1) * block) /= value)) error stop 'a wrong result'
  end subroutine

  subroutine expect_all(first)
    integer, intent(in) :: first
    integer :: i
    do i = 0, ranks - 1
      call expect(i, mod(first + i, ranks))
    end do
  end subroutine

  subroutine number_blocks
    integer :: i
    do i = 0, ranks - 1
      own(i * block + 1:(i + 1) * block) = image(i) - 1
    end do
  end subroutine

  ! Each image fetches for itself.
  subroutine broadcast_linear
    own(1:block) = box(1:block)[root + 1]
    if (any(own(1:block) /= root)) error stop 'a wrong result'
  end subroutine

  subroutine broadcast_tree
    integer :: step
    step = 1
    do while (step < ranks)
      if (place < step) own(1:block) = box(1:block)
      if (place < step .and. place + step < ranks) call put(image(place + step), 0, 0, block)
      sync all
      step = step * 2
    end do
    call expect(0, root)
  end subroutine

  subroutine scatter_linear
    integer :: i
    call number_blocks
    do i = 1, ranks - 1
      if (place == 0) call put(image(i), 0, i * block, block)
    end do
    sync all
    call expect(0, rank)
  end subroutine

  subroutine scatter_tree
    integer :: step
    call number_blocks
    box = merge(own, -1_8, place == 0)
    sync all
    step = most / 2
    do while (step > 0)
      if (mod(place, 2 * step) == 0 .and. place + step < ranks) then
        own = box
        call put(image(place + step), 0, step * block, min(step, ranks - place - step) * block)
      end if
      sync all
      step = step / 2
    end do
    call expect(0, rank)
  end subroutine

  subroutine gather_linear
    call put(root + 1, rank * block, 0, block)
    sync all
    if (place == 0) call expect_all(0)
  end subroutine

  subroutine gather_tree
    integer :: step
    step = 1
    do while (step < ranks)
      if (mod(place, 2 * step) == step) then
        own = box
        call put(image(place - step), step * block, 0, min(step, ranks - place) * block)
      end if
      sync all
      step = step * 2
    end do
    if (place == 0) call expect_all(root)
  end subroutine

  subroutine reduce_linear
    integer(8) :: other(block)
    integer :: i
    do i = 1, merge(ranks - 1, 0, place == 0)
      other = box(1:block)[image(i)]
      box(1:block) = box(1:block) + other
    end do
    if (place == 0) call expect(0, total)
  end subroutine

  subroutine reduce_tree
    integer(8) :: other(block)
    integer :: step
    step = 1
    do while (step < ranks)
      if (mod(place, 2 * step) == 0 .and. place + step < ranks) then
        other = box(1:block)[image(place + step)]
        box(1:block) = box(1:block) + other
      end if
      sync all
      step = step * 2
    end do
    if (place == 0) call expect(0, total)
  end subroutine

  subroutine allgather_ring
    integer :: i, first
    do i = 0, ranks - 2
      first = modulo(rank - i, ranks) * block
      own(1:block) = box(first + 1:first + block)
      call put(mod(rank + 1, ranks) + 1, first, 0, block)
      sync all
    end do
    call expect_all(0)
  end subroutine

  ! Each step has its own room in the box.
  subroutine allreduce_ring
    integer :: i, piece, first, last, room
    do i = 0, 2 * ranks - 3
      room = i * (block / ranks + 1)
      piece = modulo(rank - i, ranks)
      first = piece * block / ranks
      call put(mod(rank + 1, ranks) + 1, room, first, (piece + 1) * block / ranks - first)
      sync all
      piece = modulo(rank - i - 1, ranks)
      first = piece * block / ranks
      last = (piece + 1) * block / ranks
      if (i >= ranks - 1) own(first + 1:last) = 0
      own(first + 1:last) = own(first + 1:last) + box(room + 1:room + last - first)
    end do
    if (any(own(1:block) /= total)) error stop 'a wrong result'
  end subroutine

  subroutine allreduce_doubling
    integer :: core, step
    core = 2**(bit_size(ranks) - 1 - leadz(ranks))
    if (rank >= core) call put(rank - core + 1, 0, 0, block)
    sync all
    if (rank + core < ranks) own(1:block) = own(1:block) + box(1:block)
    step = 1
    do while (step < core)
      if (rank < core) call put(ieor(rank, step) + 1, step * block, 0, block)
      sync all
      own(1:block) = own(1:block) + box(step * block + 1:(step + 1) * block)
      step = step * 2
    end do
    if (rank + core < ranks) call put(rank + core + 1, 0, 0, block)
    sync all
    if (rank < core) box(1:block) = own(1:block)
    call expect(0, total)
  end subroutine

  subroutine alltoall_linear
    integer :: i
    do i = 0, ranks - 1
      own(1:block) = rank + 100 * i
      call put(i + 1, rank * block, 0, block)
    end do
    sync all
    box = box - 100 * rank
    call expect_all(0)
  end subroutine
end program
