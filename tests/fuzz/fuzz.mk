# The libFuzzer targets, under ASan and UBSan. Their seeds are the small files that the end-to-end
# tests leave behind, and the library's Opto.
#
#   make fuzz [FUZZERS=onnx] [FUZZ_SECONDS=600]   keeps its corpus and any crash in $(BUILD)/fuzz
#   make test-fuzz                                a fixed number of seeded runs, for `make test`

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 20000
FUZZ_LIMIT ?= -max_total_time=$(FUZZ_SECONDS)
SEEDS_bundle = optb
SEEDS_networkx = json

.PHONY: fuzz test-fuzz run-fuzzers

fuzz: setup-test
	@test -d $(TEST_FILES) || $(MAKE) test-e2e
	@$(MAKE) SANITIZE=fuzz CC=$(LLVM_BIN)/clang TEST_FILES=$(TEST_FILES) run-fuzzers

test-fuzz:
	@rm -rf $(BUILD)/fuzz/corpus
	@$(MAKE) fuzz FUZZ_LIMIT='-runs=$(FUZZ_RUNS) -seed=1'

run-fuzzers: $(FUZZERS:%=$(BUILD)/fuzzers/%.run)

$(FUZZERS:%=$(OBJ)/tests/fuzz/%.o): | $(PROTO_HEADERS)

.PRECIOUS: $(BUILD)/fuzzers/%
$(BUILD)/fuzzers/%: $(OBJ)/tests/fuzz/%.o $(ARCHIVES)
	$(call step,LINK) $(CC) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(COMPILER_LIBS)

$(FUZZERS:%=$(BUILD)/fuzzers/%.run): $(BUILD)/fuzzers/%.run: $(BUILD)/fuzzers/% FORCE
	@mkdir -p $(BUILD)/corpus/$* && find $(TEST_FILES)/ opto -type f -size -24k \
	    -name '*.$(or $(SEEDS_$*),$*)' -exec sh -c \
	    'for file; do cp "$$file" "$$0/$$(cksum <"$$file" | tr " " -)"; done' $(BUILD)/corpus/$* {} +
	@$(TEST_PREFIX) $< $(FUZZ_LIMIT) -timeout=20 -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* \
	    >$<.log 2>&1 || { tail -n 60 $<.log; echo "FAILED $<"; exit 1; }
	@printf '  %-6s %s (%s)\n' PASS $< "$$(tail -n 1 $<.log)"
