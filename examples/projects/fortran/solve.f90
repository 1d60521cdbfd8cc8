! Solves Poisson's equation on a rectangle. The solution is a cubic, for which the five-point stencil
! is exact, so the error that is printed is that of the iteration alone.
program solve
    use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
    use poisson_mod, only: relax, poisson_OK
    implicit none

    integer(c_int64_t), parameter :: nx = 65, ny = 33, steps = 500
    real(c_double), parameter :: h = 1.0_c_double / (ny - 1), tolerance = 1e-12_c_double
    real(c_double) :: u(nx, ny), f(nx, ny), exact(nx, ny), x, y, change
    integer(c_int64_t) :: i, j, taken

    do j = 1, ny
        do i = 1, nx
            x = (i - 1) * h
            y = (j - 1) * h
            exact(i, j) = x**3 + x * y**2
            f(i, j) = 8 * x
        end do
    end do
    u = exact
    u(2:nx - 1, 2:ny - 1) = 0

    do taken = steps, 100 * steps, steps
        ! The arrays are (nx, ny), but the sizes are passed in the spec's order.
        if (relax(u, f, change, h, steps, ny, nx) /= poisson_OK) error stop "the call was refused"
        if (change < tolerance) exit
    end do
    if (.not. change < tolerance) error stop "no convergence"
    print "(a, i0, a, es7.1)", "steps: ", taken, ", largest error: ", maxval(abs(u - exact))
end program solve
