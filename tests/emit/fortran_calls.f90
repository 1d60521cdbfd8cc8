! Calls the kernels of fortran_calls.fold, and compares with Fortran's own loops. No shape is square,
! so a pair of dims in the wrong order cannot pass.
program calls
    use, intrinsic :: iso_c_binding
    use kernels_mod
    use fixed_mod
    implicit none
    integer(c_int64_t), parameter :: rows = 5, cols = 12
    real(c_double) :: u(cols, rows)
    integer :: i, j

    u = reshape([(mod(i * i * 7, 61), i = 1, size(u))], shape(u))
    call reductions()
    call pools()
    call stencils()
    call layouts()
    call element_types()
    call workspaces()
    print "(a)", "done"

contains

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) print "(2a)", "wrong: ", what
    end subroutine

    ! Every value here is a small whole number, so no result is rounded.
    elemental logical function same(a, b)
        real(c_double), intent(in) :: a, b
        same = abs(a - b) <= 0
    end function

    subroutine reductions()
        real(c_float) :: x(cols, rows), total(rows)
        integer(c_int64_t) :: at(rows)
        x = real(u, c_float)
        call expect(row_stats(x, total, at, rows, cols) == kernels_OK, "row_stats")
        call expect(all(same(real(total, c_double), sum(u, dim=1))), "sums")
        call expect(all(at + 1 == maxloc(x, dim=1)), "positions count from 0")
        call expect(row_stats(x, total, at, -rows, cols) == kernels_ESIZE, "a negative size")
        at = -1
        call expect(fixed_row_stats(x, total, at, cols=cols, rows=rows) == fixed_OK, "keywords")
        call expect(all(at + 1 == maxloc(x, dim=1)), "a second module")
        call expect(fixed_row_stats(x, total, at, rows, cols - 1) == fixed_EFIXED, "another size")
        call expect(fixed_row_stats_sizes(rows, cols - 1) == fixed_EFIXED, "_sizes of another size")
    end subroutine

    subroutine pools()
        integer(c_int64_t), parameter :: c = 2, h = 7, w = 12
        integer(c_int16_t) :: x(w, h, c)
        integer(c_int16_t), allocatable :: y(:, :, :)
        integer(c_int64_t) :: oh, ow
        x = reshape([(int(mod(i * i * 5, 97) - 40, c_int16_t), i = 1, size(x))], shape(x))
        call expect(shrink_sizes(8, c, h, w, oh, ow) == kernels_EWINDOW, "a window that does not fit")
        call expect(shrink_sizes(3, c, h, w, ow=ow) == kernels_OK, "one derived size")
        call expect(shrink_sizes(3, c, h, w, oh) == kernels_OK, "the other")
        call expect(oh == 3 .and. ow == 5, "derived sizes")
        allocate (y(ow, oh, c))
        call expect(shrink(x, y, 3, c, h, w) == kernels_OK, "shrink")
        do j = 1, 3
            do i = 1, 5
                call expect(all(y(i, j, :) == maxval(maxval(x(2*i - 1:2*i + 1, 2*j - 1:2*j + 1, :), 1), 1)), "pool")
            end do
        end do
    end subroutine

    subroutine stencils()
        real(c_double) :: spaced(2 * cols, rows), wanted(cols, rows), most
        wanted = -7
        do j = 2, rows
            do i = 1, cols - 1
                wanted(i, j) = u(i + 1, j) - 2 * u(i, j - 1)
            end do
        end do
        ! The compiler passes a copy of the section, which has the old edges only under intent(inout).
        spaced = -7
        call expect(slope(u, spaced(::2, :), most, rows, cols) == kernels_OK, "slope")
        call expect(all(same(spaced(::2, :), wanted)), "the interior is written, and the edges are kept")
        call expect(same(most, maxval(wanted(:cols - 1, 2:))), "a scalar output")
        call expect(slope(wanted, wanted, most, rows, cols) == kernels_EOVERLAP, "a stencil in place")
        wanted = u
        call expect(scale(wanted, 3.0_c_double, wanted, rows, cols) == kernels_OK, "scale")
        call expect(all(same(wanted, 3 * u)), "one array as input and output")
    end subroutine

    subroutine layouts()
        integer(c_int32_t) :: x(cols, rows), sums(4, rows), y(rows, cols), wanted(rows, cols)
        x = nint(u)
        call expect(groups(x, sums, rows, 4_c_int64_t) == kernels_OK, "groups")
        call expect(all(sums == x(1::3, :) + x(2::3, :) + x(3::3, :)), "sums of groups")
        ! From every second element of x(2:, 2:4), to the corner of a transposed array.
        y = 0
        wanted = 0
        wanted(:3, :6) = transpose(x(2::2, 2:4)) + 1000
        call expect(section(x(2, 2), cols, 2_c_int64_t, y, 1_c_int64_t, rows, 3_c_int64_t, 6_c_int64_t) == kernels_OK, "section")
        call expect(all(y == wanted), "strides")
    end subroutine

    subroutine element_types()
        logical(c_bool) :: flag(2), top(2)
        real(c_float) :: total(2)
        flag = [.true._c_bool, .false._c_bool]
        ! 200 as a u8, and 2, 4 and 8 as f16, bf16 and f8e4m3.
        call expect(types(flag, [-56_c_int8_t, 0_c_int8_t], [int(z"4000", c_int16_t), 0_c_int16_t], &
                          [int(z"4080", c_int16_t), 0_c_int16_t], [int(z"50", c_int8_t), 0_c_int8_t], &
                          [-1_c_int64_t, 1_c_int64_t], total, top, .true._c_bool, -3_c_int8_t, 2_c_int64_t) == kernels_OK, "types")
        call expect(all(same(real(total, c_double), [214.0_c_double, -3.0_c_double])), "narrow types")
        call expect(logical(.not. top(1) .and. top(2)), "bools")
    end subroutine

    subroutine workspaces()
        interface
            type(c_ptr) function aligned_alloc(alignment, bytes) bind(c)
                import
                integer(c_size_t), value :: alignment, bytes
            end function
        end interface
        real(c_double) :: v(cols, rows)
        type(c_ptr) :: workspace
        v = u
        call expect(twice(v, 2.0_c_double, rows, cols) == kernels_OK, "twice")
        call expect(twice_cpu_workspace(rows, cols) > 0, "its workspace")
        call expect(twice_cpu(v, 3.0_c_double, rows, cols, c_null_ptr) == kernels_EWORKSPACE, "no workspace")
        workspace = aligned_alloc(256_c_size_t, (twice_cpu_workspace(rows, cols) + 255) / 256 * 256)
        call expect(twice_cpu(v, 3.0_c_double, rows, cols, workspace) == kernels_OK, "twice_cpu")
        call expect(all(same(v, 36 * cshift(u, 4, dim=1))), "a program")
    end subroutine
end program calls
