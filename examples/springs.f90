! Finds the lowest frequency of many chains of masses and springs, on a GPU if there is one.
!
!   gfortran $(pkg-config --variable=fortran_module batchlas) springs.f90 $(pkg-config --libs batchlas)
program springs
  use batchlas
  implicit none
  integer(c_int64_t), parameter :: n = 8, chains = 1000
  real(c_double), parameter :: pi = acos(-1d0)
  real(c_double) :: stiffness(n, n, chains), squares(n, chains), error
  real(c_double), pointer, contiguous :: a(:), w(:)
  type(c_ptr) :: queue, memory
  integer(c_int64_t) :: i, k

  ! The springs of chain k have the constant k, and both of its ends are fixed.
  stiffness = 0
  do concurrent (i = 1:n, k = 1:chains)
    stiffness(i, i, k) = 2 * k
    if (i < n) stiffness(i + 1, i, k) = -k
  end do

  call check(batchlas_queue_create(queue=queue))
  call check(batchlas_allocate(queue, c_sizeof(stiffness), memory))
  call c_f_pointer(memory, a, [size(stiffness)])
  call check(batchlas_allocate(queue, c_sizeof(squares), memory))
  call c_f_pointer(memory, w, [size(squares)])

  call check(batchlas_copy(queue, a, stiffness, c_sizeof(stiffness)))
  call check(batchlas_dsyev(queue, 'N', 'L', n, a, n, n * n, w, n, batch=chains))
  call check(batchlas_copy(queue, squares, w, c_sizeof(squares)))
  call check(batchlas_queue_destroy(queue))

  error = maxval([(abs(sqrt(squares(1, k) / k) - 2 * sin(pi / (2 * n + 2))), k = 1, chains)])
  print '(a, f8.6)', 'The lowest frequency of the first chain is ', sqrt(squares(1, 1))
  print '(a, es8.1)', 'The worst error is', error
  if (.not. error < 1d-12) error stop

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= BATCHLAS_SUCCESS) error stop batchlas_last_error()
  end subroutine

end program
