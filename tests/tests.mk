# Each tests/unit/test_*.c is one cmocka program, and the other C files there are their helpers.
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
OBJECTS_unit := $(filter-out $(OBJ)/tests/unit/test_%,$(call objects_under,tests/unit))

$(OBJ)/libunit.a: $(OBJECTS_unit) $(OBJ)/OBJECTS_unit.list
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(OBJECTS_unit)

$(UNIT_TESTS:$(BUILD)/tests/%=$(OBJ)/tests/unit/%.o) $(OBJECTS_unit): | $(PROTO_HEADERS)

$(BUILD)/tests/%: $(OBJ)/tests/unit/%.o $(OBJ)/libunit.a $(ARCHIVES)
	$(call step,LINK) $(CC) $(LDFLAGS) -o $@ $^ -Wl,--as-needed -lcmocka $(COMPILER_LIBS)

.PHONY: test test-long test-unit test-pool test-e2e test-sample test-arm test-hexagon test-c test-gpu
.PHONY: setup-test

# The ARM targets on which the portable tests run. `make test ARM=` leaves ARM out.
ARM ?= raspberry-pi-5 armv7
ARM_LONG = $(if $(ARM),cortex-a53 raspberry-pi-4 graviton3)
export OPTIMA_ARM = $(ARM)
# Likewise the GPU targets, on the drivers that are installed.
GPUS ?= vulkan opencl

test: setup-test
	@$(MAKE) all test-unit
	@$(MAKE) SANITIZE=address all test-unit
	@$(MAKE) SANITIZE=thread test-pool
	@$(MAKE) test-e2e
	@$(MAKE) test-arm SAMPLE=12
	@$(MAKE) test-c SAMPLE=30
	@$(MAKE) test-gpu SAMPLE=60
	@$(MAKE) SANITIZE=address test-sample SAMPLE='11 --thin'
	@$(MAKE) test-fuzz

test-long: setup-test
	@OPTIMA_LONG=1 $(MAKE) test-e2e
	@$(MAKE) test-fuzz FUZZ_RUNS=100000
	@$(MAKE) SANITIZE=address test-sample SAMPLE=8
	@$(MAKE) test-arm SAMPLE=1
	@$(MAKE) test-arm SAMPLE=8 ARM='$(ARM_LONG)'
	@$(MAKE) test-hexagon SAMPLE=1
	@$(MAKE) test-c SAMPLE=4
	@$(MAKE) test-gpu SAMPLE=4
	$(if $(ARM),@$(MAKE) objects CROSS=aarch64-linux-gnu)
	@$(MAKE) conformance
	@$(MAKE) conformance-gpu
	@$(MAKE) test-torch
	@$(MAKE) test-zoo

setup-test:
	@$(INSTALL) test hexagon $(if $(ARM),arm)
	@$(MAKE) -s $(PYTHON)

# A sanitizer's report must not look like Optima's own exit status 1. The sanitizers of GCC 12 and
# 13 cannot cope with as much address randomisation as recent kernels use.
ifdef SANITIZE
TEST_PREFIX := ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
    $(shell setarch -R true 2>/dev/null && echo setarch -R)
endif

test-unit: $(UNIT_TESTS:%=%.run)
test-pool: $(filter $(BUILD)/tests/test_pool%,$(UNIT_TESTS:%=%.run))

# Unit tests run in the repository's root. One that passes prints a single line.
.PRECIOUS: $(BUILD)/tests/%
$(UNIT_TESTS:%=%.run): %.run: % FORCE
	@$(TEST_PREFIX) timeout 600 $< >$<.log 2>&1 || { cat $<.log; echo "FAILED $<"; exit 1; }
	@printf '  %-6s %s (%s tests)\n' PASS $< $$(grep -c '^\[ *OK \]' $<.log)

TEST_FILES = $(BUILD)/pytest
PYTEST = OPTIMA_BIN=$(abspath $(BUILD))/bin $(TEST_PREFIX) $(PYTHON) -m pytest -n 2

.PHONY: arm-programs
arm-programs:
	$(if $(ARM),@$(MAKE) agent CROSS=aarch64-linux-gnu)
	$(if $(ARM),@$(MAKE) runtime CROSS=arm-linux-gnueabihf)

# One in SAMPLE of the portable tests, on each of the machines $1.
SAMPLE ?= 1
on_machines = set -e; for machine in $1; do echo "On $$machine:"; \
    $(PYTEST) --basetemp=$(TEST_FILES) --machine=$$machine --sample=$(SAMPLE) tests/e2e; done

test-arm: all arm-programs $(PYTHON)
	@$(call on_machines,$(ARM))

test-hexagon: all hexagon $(PYTHON)
	@$(call on_machines,hexagon-v66)

test-c: all $(PYTHON)
	@$(call on_machines,gcc clang)

test-gpu: all $(PYTHON)
	@$(call on_machines,$(GPUS))

test-e2e: all arm-programs hexagon $(PYTHON)
	$(PYTEST) --basetemp=$(TEST_FILES) tests $(ZOO_TESTS:%=--ignore=%)

# With the zoo's PyTorch, which takes gigabytes and minutes to install.
.PHONY: test-torch
test-torch: all $(PYTHON)
	OPTIMA_ZOO='$(abspath $(ZOO))' $(PYTEST) --basetemp=$(TEST_FILES) tests/pytorch

test-sample: all $(PYTHON)
	$(PYTEST) --sample=$(SAMPLE) tests/e2e tests/service

# The commands that change a system, in fresh Debian roots. This needs root's rights and debootstrap.
.PHONY: test-fresh
test-fresh:
	@$(MAKE) deb
	@rm -rf $(BUILD)/fresh
	tests/project/fresh-root packages $(BUILD)/fresh/packages
	tests/project/fresh-root building $(BUILD)/fresh/building
	tests/project/fresh-root checkout $(BUILD)/fresh/checkout
