! Flushes after every record. Mended, it leaves that to the library.
program records
    implicit none
    character(16) :: mode, argument
    integer :: steps, step, unit

    call get_command_argument(1, mode)
    call get_command_argument(2, argument)
    read (argument, *) steps
    open (newunit=unit, file="output", form="unformatted", access="stream")
    do step = 1, steps
        write (unit) step, sqrt(dble(step))
        if (mode /= "mended") flush (unit)
    end do
    close (unit)
end program
