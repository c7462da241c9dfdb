! Does what levels.c does.
#include <iogauge/states.fh>

#ifdef OWN_LOGGER
subroutine own_logger(step) bind(c)
  use iogauge_states
  type(iogauge_step), intent(in) :: step
  print '(i0)', step%action
end subroutine
#endif

program levels
  IOGAUGE_USE
  implicit none
  character(20) :: padded = 'plain'
#ifdef OWN_LOGGER
  procedure(iogauge_logger) :: own_logger
  call iogauge_set_logger(own_logger)
#endif
  IOGAUGE_ENTER(padded)
  IOGAUGE_DETAILED_ENTER('detail')
  IOGAUGE_VALUE('value', 7)
  IOGAUGE_DETAILED_EXIT('detail')
  IOGAUGE_ENTER_BOTH('exchange', 0, 5, 64)
  IOGAUGE_EXIT_BOTH('exchange', 0, 5, 64)
  IOGAUGE_EXIT('plain')
  print '(a)', trim(padded)
end program
