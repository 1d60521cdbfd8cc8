# Run it with: mpiexec -n 2 ./heat
MPICC ?= mpicc
CFLAGS ?= -O2
override CPPFLAGS += $(shell pkg-config --cflags foldc)
LDLIBS = $(shell pkg-config --libs foldc) -Wl,-rpath,$(shell pkg-config --variable=libdir foldc)

heat: heat.c
	$(MPICC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $< $(LDLIBS) -o $@
