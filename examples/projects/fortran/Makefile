# A Poisson solver in Fortran, whose kernels are generated at build time. Run it with: ./solve
FOLDC ?= foldc
# Make's own default is f77.
ifeq ($(origin FC),default)
FC = gfortran
endif
CFLAGS ?= -O2
FFLAGS ?= -O2
override CFLAGS += -fopenmp

solve: solve.o poisson_mod.o poisson.o
	$(FC) $(FFLAGS) $(LDFLAGS) -fopenmp $^ -o $@

# One run of foldc writes both the kernels and the module that declares them.
%.c %_mod.f90: %.fold
	$(FOLDC) $(FOLDCFLAGS) $< -o $*.c --header $*_mod.f90

%.o: %.f90
	$(FC) $(FFLAGS) -c $< -o $@

poisson.o: poisson.c
poisson_mod.o: poisson_mod.f90
# A module must be compiled before the sources that use it.
solve.o: poisson_mod.o

.PHONY: clean
clean:
	$(RM) solve *.o *.mod poisson.c poisson_mod.f90
