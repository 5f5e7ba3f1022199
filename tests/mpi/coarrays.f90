! SPDX-License-Identifier: MIT
! Three times, each image writes 1,000 doubles to the next, reads 300 from the one before,
! and joins a sum of 50.
program coarrays
  implicit none
  double precision :: shared(1000)[*], own(1000)
  integer :: next, previous, round

  next = mod(this_image(), num_images()) + 1
  previous = modulo(this_image() - 2, num_images()) + 1
  do round = 1, 3
    own = this_image()
    sync all
    shared(:)[next] = own(:)
    sync all
    if (shared(1000) /= previous) error stop 'the write'
    own(1:300) = shared(1:300)[previous]
    call co_sum(own(1:50))
    if (own(50) /= num_images() * (num_images() + 1) / 2) error stop 'the sum'
  end do
end program
