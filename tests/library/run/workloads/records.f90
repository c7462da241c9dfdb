! Copies the 10-byte lines of "input" to "output", and writes 1,000 doubles as one record of "binary".
program records
  implicit none
  character(len=9) :: line
  double precision :: values(1000) = 1
  integer :: status, lines = 0

  open(10, file='input', status='old', action='read')
  open(11, file='output', action='write')
  do
    read(10, '(a)', iostat=status) line
    if (status /= 0) exit
    write(11, '(a)') line
    lines = lines + 1
  end do
  open(12, file='binary', form='unformatted', action='write')
  write(12) values
  print '(i0)', lines
end program
