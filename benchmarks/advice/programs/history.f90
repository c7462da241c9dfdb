! Opens and closes its history for every record. Mended, it keeps the file open.
program history
    implicit none
    character(16) :: mode, argument
    integer :: steps, step, unit

    call get_command_argument(1, mode)
    call get_command_argument(2, argument)
    read (argument, *) steps
    do step = 1, steps
        if (step == 1 .or. mode /= "mended") open (newunit=unit, file="output", form="unformatted", position="append")
        write (unit) step, sqrt(dble(step))
        if (step == steps .or. mode /= "mended") close (unit)
    end do
end program
