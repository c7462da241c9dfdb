module output
contains
  subroutine save_record(unit)
    integer, intent(in) :: unit
    write (unit) 'abcdefgh'
    flush (unit) ! site: flush
  end subroutine
end module

program records
  use output
  open (10, file='records', access='stream')
  call save_record(10)
  close (10)
end program
