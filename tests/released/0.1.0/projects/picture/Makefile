# Needs Debian's libstb-dev. Then: make && ./picture photo.jpg sharp.png
FOLDC ?= foldc
CFLAGS ?= -O2 -fopenmp
CPPFLAGS += $(shell pkg-config --cflags stb)

picture: main.o sharpen.o
	$(CC) $(CFLAGS) $^ $(shell pkg-config --libs stb) -lm -o $@

main.o: sharpen.h
sharpen.o: sharpen.c

sharpen.c sharpen.h &: sharpen.fold
	$(FOLDC) $< --arch native -o sharpen.c
