# Nothing is generated at build time: the program links libfoldc.
CFLAGS ?= -O2
override CPPFLAGS += $(shell pkg-config --cflags foldc)
LDLIBS = $(shell pkg-config --libs foldc) -Wl,-rpath,$(shell pkg-config --variable=libdir foldc)

classify: classify.c
