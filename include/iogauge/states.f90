! Timer states for Fortran 2003; see docs/guides/states.md. Compile this file with the program: module files differ
! between compilers. states.fh has the macros that can compile to nothing.
module iogauge_states
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: iogauge_enter, iogauge_exit, iogauge_event, iogauge_send, iogauge_receive
  public :: iogauge_step, iogauge_logger, iogauge_set_logger, iogauge_record

  integer, parameter, public :: iogauge_other = 0, iogauge_pt2pt = 1, iogauge_coll = 2, iogauge_rma = 3, &
                                iogauge_init = 4, iogauge_finalize = 5
  integer, parameter, public :: iogauge_action_enter = 0, iogauge_action_exit = 1, iogauge_action_event = 2, &
                                iogauge_action_value = 3, iogauge_action_send = 4, iogauge_action_receive = 5
  integer, parameter, public :: iogauge_int64 = c_int64_t
  integer, parameter :: follows_run_time = 6, longest_name = 1000

  ! As in states.h.
  type, bind(c) :: iogauge_step
    type(c_ptr) :: name
    integer(c_int64_t) :: value
    integer(c_int) :: action, kind, timing, detailed, peer, tag
  end type

  abstract interface
    subroutine iogauge_logger(step) bind(c)
      import :: iogauge_step
      type(iogauge_step), intent(in) :: step
    end subroutine
  end interface

  interface
    type(c_funptr) function dlsym(handle, name) bind(c)
      import :: c_ptr, c_funptr, c_char
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function
    type(c_ptr) function dlerror() bind(c)
      import :: c_ptr
    end function
  end interface

  type(c_funptr), save :: own_logger = c_null_funptr, recorder = c_null_funptr
  logical, save :: is_absent = .false.

contains

  ! Every procedure is recursive, which keeps its variables off static memory, for threads.
  recursive subroutine iogauge_enter(name, kind, detailed, timing)
    character(*), intent(in) :: name
    integer, intent(in), optional :: kind, timing
    logical, intent(in), optional :: detailed
    type(iogauge_step) :: step
    step = step_of(iogauge_action_enter, detailed, timing)
    if (present(kind)) step%kind = int(kind, c_int)
    call take(step, name)
  end subroutine

  recursive subroutine iogauge_exit(name, detailed, timing)
    character(*), intent(in) :: name
    logical, intent(in), optional :: detailed
    integer, intent(in), optional :: timing
    call take(step_of(iogauge_action_exit, detailed, timing), name)
  end subroutine

  recursive subroutine iogauge_event(name, value, timing)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in), optional :: value
    integer, intent(in), optional :: timing
    type(iogauge_step) :: step
    step = step_of(merge(iogauge_action_value, iogauge_action_event, present(value)), timing=timing)
    if (present(value)) step%value = value
    call take(step, name)
  end subroutine

  recursive subroutine iogauge_send(receiver, tag, bytes, state, timing)
    integer, intent(in) :: receiver, tag
    integer(c_int64_t), intent(in) :: bytes
    character(*), intent(in), optional :: state
    integer, intent(in), optional :: timing
    call take(message(iogauge_action_send, receiver, tag, bytes, timing), state)
  end subroutine

  ! With `state`, the receive was posted when that state, the innermost, was entered.
  recursive subroutine iogauge_receive(sender, tag, bytes, state, timing)
    integer, intent(in) :: sender, tag
    integer(c_int64_t), intent(in) :: bytes
    character(*), intent(in), optional :: state
    integer, intent(in), optional :: timing
    call take(message(iogauge_action_receive, sender, tag, bytes, timing), state)
  end subroutine

  ! Call before threads take steps.
  subroutine iogauge_set_logger(logger)
    procedure(iogauge_logger) :: logger
    own_logger = c_funloc(logger)
  end subroutine

  ! Hands a step to iogauge, if it is there. A program's own logger may call this.
  recursive subroutine iogauge_record(step)
    type(iogauge_step), intent(in) :: step
    type(c_funptr) :: found
    if (is_absent) return
    found = recorder
    if (.not. c_associated(found)) then ! threads that race store the same values
      found = dlsym(c_null_ptr, 'iogauge_record_step'//c_null_char)
      if (.not. c_associated(found)) then
        if (c_associated(dlerror())) is_absent = .true.
        return
      end if
      recorder = found
    end if
    call hand_to(found, step)
  end subroutine

  recursive subroutine hand_to(address, step)
    type(c_funptr), intent(in) :: address
    type(iogauge_step), intent(in) :: step
    procedure(iogauge_logger), pointer :: logger
    call c_f_procpointer(address, logger)
    call logger(step)
  end subroutine

  recursive type(iogauge_step) function step_of(action, detailed, timing) result(step)
    integer, intent(in) :: action
    logical, intent(in), optional :: detailed
    integer, intent(in), optional :: timing
    step = iogauge_step(c_null_ptr, 0, int(action, c_int), iogauge_other, follows_run_time, 0, 0, 0)
    if (present(detailed)) step%detailed = merge(1_c_int, 0_c_int, detailed)
    if (present(timing)) step%timing = int(timing, c_int)
  end function

  recursive type(iogauge_step) function message(action, peer, tag, bytes, timing) result(step)
    integer, intent(in) :: action, peer, tag
    integer(c_int64_t), intent(in) :: bytes
    integer, intent(in), optional :: timing
    step = step_of(action, timing=timing)
    step%kind = iogauge_pt2pt
    step%peer = int(peer, c_int)
    step%tag = int(tag, c_int)
    step%value = bytes
  end function

  recursive subroutine take(unnamed, name)
    type(iogauge_step), intent(in) :: unnamed
    character(*), intent(in), optional :: name
    character(kind=c_char), target :: text(longest_name + 1)
    type(iogauge_step) :: step
    integer :: length, position
    if (is_absent .and. .not. c_associated(own_logger)) return
    step = unnamed
    if (present(name)) then
      length = min(len_trim(name), longest_name)
      do position = 1, length
        text(position) = name(position:position)
      end do
      text(length + 1) = c_null_char
      step%name = c_loc(text)
    end if
    if (c_associated(own_logger)) then
      call hand_to(own_logger, step)
    else
      call iogauge_record(step)
    end if
  end subroutine

end module
