program fortran_job
  call relax_grid()
contains
  subroutine relax_grid()
    integer, pointer :: cell => null()
    cell = 1
  end subroutine
end program
