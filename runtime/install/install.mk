# The libraries, and the targets that install and pack the project.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
OBJCOPY ?= objcopy

# The interface only ever grows, so this number stays.
SONAME := libfoldc.so.0

.PHONY: install uninstall dist
all: $(BUILD)/libfoldc.so $(BUILD)/libfoldc.a

$(RUNTIME_OBJECTS): ALL_CFLAGS += -fPIC

# One object whose only global symbols are the interface's, so that neither library shows others.
$(BUILD)/libfoldc.o: $(RUNTIME_OBJECTS)
	$(CC) -r -nostdlib $^ -o $@
	$(OBJCOPY) --wildcard --keep-global-symbol='foldc_*' $@

$(BUILD)/libfoldc.a: $(BUILD)/libfoldc.o
	$(RM) $@
	$(AR) rcs $@ $<

# It stays mapped after a dlclose, as its kernels do, so that it still knows them.
$(BUILD)/$(SONAME): $(BUILD)/libfoldc.o
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,nodelete $< -o $@

$(BUILD)/libfoldc.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# Each row is FOLDER:FILE, where FOLDER is a variable and then any subfolders. In a FILE.in, the
# variables between @ signs are filled in.
INSTALLED := \
	BINDIR:$(BUILD)/foldc \
	LIBDIR:$(BUILD)/$(SONAME) \
	LIBDIR:$(BUILD)/libfoldc.a \
	INCLUDEDIR:runtime/foldc.h \
	INCLUDEDIR/foldc:$(BUILD)/include/foldc/block.h \
	LIBDIR/pkgconfig:runtime/install/foldc.pc.in \
	LIBDIR/cmake/foldc:runtime/install/foldc-config.cmake.in \
	LIBDIR/cmake/foldc:runtime/install/foldc-config-version.cmake.in \
	DATADIR/foldc:runtime/install/foldc.mk.in \
	DATADIR/bash-completion/completions:runtime/install/foldc.bash \
	$(foreach page,$(wildcard man/*.[1-9]),MANDIR/man$(subst .,,$(suffix $(page))):$(page))

space := $() $()
define newline


endef
quote = '$(subst ','\'',$(1))'
row_file = $(lastword $(subst :, ,$(1)))
row_place = $(firstword $(subst :, ,$(1)))
row_root = $(firstword $(subst /, ,$(call row_place,$(1))))
row_below = $(patsubst $(call row_root,$(1))%,%,$(call row_place,$(1)))
row_folder = $(call quote,$(DESTDIR)$($(call row_root,$(1)))$(call row_below,$(1)))
row_target = $(call row_folder,$(1))/$(patsubst %.in,%,$(notdir $(call row_file,$(1))))
# pkg-config, make and CMake all take a backslash before a space.
fill_in = sed $(foreach name,VERSION PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR,-e \
	$(call quote,s|@$(name)@|$(subst $(space),\\ ,$(subst &,\&,$($(name))))|g))
install_row = $(if $(filter %.in,$(1)),$(fill_in),cat) $(call row_file,$(1)) | \
	install -D -m $(if $(filter BINDIR:%,$(1)),755,644) /dev/stdin $(call row_target,$(1))

install: $(foreach row,$(INSTALLED),$(call row_file,$(row))) ## Install under DESTDIR and PREFIX
	$(foreach row,$(INSTALLED),@$(call install_row,$(row))$(newline))
	@ln -sf $(SONAME) $(call row_folder,LIBDIR)/libfoldc.so
	@echo Installed under $(call row_folder,PREFIX). A system folder may need ldconfig.

uninstall: ## Remove what install put there
	$(RM) $(foreach row,$(INSTALLED) LIBDIR:libfoldc.so,$(call row_target,$(row)))
	@rmdir $(foreach own,INCLUDEDIR LIBDIR/cmake DATADIR,$(call row_folder,$(own)/foldc)) \
		2>/dev/null || true

dist: ## Pack the sources as build/foldc-VERSION.tar.gz
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/foldc-$(VERSION).tar.gz --transform 's,^,foldc-$(VERSION)/,S' --sort=name \
		--owner=0 --group=0 --numeric-owner --exclude=build --exclude=__pycache__ --exclude='*.egg-info' \
		generator templates runtime examples tests man Makefile \
		$(wildcard README.md .ci .clang-* .ruff.toml .mypy.ini .gitignore)
