# Generates a kernel at build time, twice: for f32 and for f64. The program needs nothing of foldc.
include $(shell pkg-config --variable=makefile foldc)

CFLAGS ?= -O2
override CFLAGS += -fopenmp
override LDFLAGS += -fopenmp
LDLIBS = -lm

main: main.o moments.o moments_f64.o
main.o: moments.h moments_f64.h

# moments.c and moments.h come from the included rules; a specialisation takes one of its own.
%_f64.c %_f64.h: %.fold
	$(call foldc,-D T=f64 --name $*_f64)

.PHONY: clean
clean:
	$(RM) main *.o *.d moments*.[ch]
