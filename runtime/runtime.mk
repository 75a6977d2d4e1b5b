# liboptima and optima-run. `make runtime` builds these alone, and needs no library but libc.

.PHONY: runtime

OBJCOPY ?= objcopy
SONAME = liboptima.so.1
OBJECTS_core := $(call objects_under,runtime/core runtime/drivers runtime/support) \
    $(OBJ)/runtime/trust/minisign.o
OBJECTS_run := $(call objects_under,runtime/run runtime/host) $(OBJ)/runtime/trust/key.o \
    $(patsubst %,$(OBJ)/base/%.o,arena error file leftovers list options suggest table text utf8)

all: runtime
runtime: $(BUILD)/bin/optima-run $(BUILD)/lib/liboptima.so $(BUILD)/lib/liboptima.a \
    $(addprefix $(BUILD)/include/,optima.h optima.hpp optima_backend.h)

$(OBJECTS_core): private override CFLAGS += -fPIC -fvisibility=hidden
# The drivers are half of the library, and spend their time in other libraries. Loading happens once.
FOR_SIZE := $(if $(filter -O2,$(CFLAGS)),-Os)
$(call objects_under,runtime/drivers) $(filter $(addprefix %/,reader.o reader_devices.o identify.o \
    model.o model_devices.o),$(OBJECTS_core)): private override CFLAGS += $(FOR_SIZE)

$(BUILD)/bin/optima-run: $(OBJ)/runtime/run/main.o $(OBJECTS_run) $(OBJECTS_core)
	$(call step,LINK) $(CC) $(LDFLAGS) -o $@ $^

$(BUILD)/lib/$(SONAME): $(OBJECTS_core) $(OBJ)/OBJECTS_core.list
	$(call step,LINK) $(CC) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,relro,-z,now -o $@ \
	    $(OBJECTS_core)

$(BUILD)/lib/liboptima.so: $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

# One object whose inner names are local, so that they cannot clash with an application's.
$(OBJ)/liboptima.o: $(OBJECTS_core) $(OBJ)/OBJECTS_core.list
	$(call step,LINK) $(CC) -r -nostdlib -o $@ $(OBJECTS_core) && $(OBJCOPY) --localize-hidden $@

$(BUILD)/lib/liboptima.a: $(OBJ)/liboptima.o
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $<

$(BUILD)/include/%: runtime/include/%
	$(call step,COPY) cp $< $@

# This test stands between liboptima and all that gives it memory or threads.
WRAPPED = calloc aligned_alloc mmap64 munmap mprotect pthread_create
$(BUILD)/tests/test_runtime_resources: private override LDFLAGS += $(WRAPPED:%=-Wl,--wrap=%)
