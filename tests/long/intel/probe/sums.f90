program sums
  integer, allocatable :: numbers(:)
  integer :: i
  numbers = [(i, i = 1, 1000 + command_argument_count())]
  if (sum(numbers * numbers) /= 333833500) error stop
end program
