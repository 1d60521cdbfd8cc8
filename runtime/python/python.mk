# The Python package, laid out in $(PACKAGE) as it is installed. setup.py packs it from there.
PYTHON ?= python3
PACKAGE := $(BUILD)/python/foldc
EXTENSION_OBJECTS := $(call objects,$(wildcard runtime/python/core/*.c))
PYTHON_CPPFLAGS = -isystem $(call quote,$(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))'))
PACKAGE_SOURCES := $(patsubst runtime/python/foldc/%,$(PACKAGE)/%,$(wildcard runtime/python/foldc/*.py*))

.PHONY: python
python: $(PACKAGE_SOURCES) $(addprefix $(PACKAGE)/,_core.abi3.so foldc $(SONAME)) ## Build the Python package, in build/python

$(EXTENSION_OBJECTS): ALL_CPPFLAGS += $(PYTHON_CPPFLAGS)
$(EXTENSION_OBJECTS): ALL_CFLAGS += -fPIC -fvisibility=hidden

# It finds the libfoldc beside it before any other, whatever LD_LIBRARY_PATH says.
$(PACKAGE)/_core.abi3.so: $(EXTENSION_OBJECTS) $(PACKAGE)/$(SONAME)
	$(CC) $(ALL_CFLAGS) -Wl,-rpath,'$$ORIGIN' $(LDFLAGS) -shared -Wl,--disable-new-dtags $^ -o $@

$(PACKAGE)/foldc $(PACKAGE)/$(SONAME): $(PACKAGE)/%: $(BUILD)/%
	install -D -s $< $@

$(PACKAGE_SOURCES): $(PACKAGE)/%: runtime/python/foldc/%
	install -D -m 644 $< $@
