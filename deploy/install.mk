# make install [PREFIX=/usr/local] [DESTDIR=folder]   everything, or one of the parts below
# make deb [CROSS=aarch64-linux-gnu]                  a Debian package for each part, in $(BUILD)/deb
# make dist                                           a wheel and an sdist, in $(BUILD)/dist
#
# The programs find each other, the plug-ins and the libraries relative to themselves, so the
# layout below PREFIX is fixed.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
VERSION := $(shell sed -n 's/.*OPTIMA_VERSION_TEXT "\(.*\)"/\1/p' base/version.h)
# Where Debian's Python looks, or else the place that a virtual environment has.
PYTHON_RELEASE = $(shell python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
PYTHON_FOLDER ?= $(if $(filter /usr,$(PREFIX)),python3/dist-packages,python$(PYTHON_RELEASE)/$(if \
    $(filter /usr/local,$(PREFIX)),dist,site)-packages)
# torch.compile finds its back ends there. With no version in its name, an upgrade replaces it.
PYTHON_METADATA = $(ROOT)/lib/$(PYTHON_FOLDER)/optima_inference.dist-info

PARTS = runtime agent $(if $(CROSS),,compiler server)
PROGRAMS_runtime = optima-run
PROGRAMS_agent = optima-agent
PROGRAMS_compiler = optima
PROGRAMS_server = optima-server optima-worker optima-client

.PHONY: install $(addprefix install-,runtime agent compiler server) deb dist
install: $(PARTS:%=install-%)

# Manual pages and completions come from --help, so a cross build asks this machine's programs.
NATIVE = $(BUILD:%/$(CROSS)=%)
$(NATIVE)/share/%.bash: $(NATIVE)/bin/% deploy/describe_program.py
	$(call step,DOCS) python3 deploy/describe_program.py $< $(@D)
# Tests that install side by side must find nothing left to make.
test-e2e test-sample: $(foreach part,$(PARTS),$(PROGRAMS_$(part):%=$(NATIVE)/share/%.bash))
ifdef CROSS
$(NATIVE)/bin/%: FORCE
	@$(MAKE) CROSS= BUILD=$(NATIVE) $@
.PRECIOUS: $(NATIVE)/bin/%
endif

# $(call put,folder,files)
put = install -D -m 644 -t '$(ROOT)/$1' $2
# A file of deploy/, with @VERSION@ filled in.
put_filled = install -d '$(ROOT)/$1' && sed 's/@VERSION@/$(VERSION)/' deploy/$2.in >'$(ROOT)/$1/$2'

$(foreach part,$(PARTS),$(eval install-$(part): $(PROGRAMS_$(part):%=$(BUILD)/bin/%) \
    $(PROGRAMS_$(part):%=$(NATIVE)/share/%.bash)))
define put_programs
	@install -D -m 755 -t '$(ROOT)/bin' $(PROGRAMS_$1:%=$(BUILD)/bin/%)
	@set -e; for name in $(PROGRAMS_$1); do $(call put,share/man/man1,$(NATIVE)/share/$$name.1); \
	    install -D -m 644 $(NATIVE)/share/$$name.bash '$(ROOT)/share/bash-completion/completions/'$$name; \
	    echo "Installed $(ROOT)/bin/$$name"; done
endef

install-runtime: runtime
	$(call put_programs,runtime)
	@$(call put,include,$(addprefix runtime/include/,optima.h optima.hpp optima_backend.h))
	@$(call put,lib,$(BUILD)/lib/$(SONAME) $(BUILD)/lib/liboptima.a)
	@ln -sf $(SONAME) '$(ROOT)/lib/liboptima.so'
	@$(call put,lib/optima/backends,$(PLUGINS))
	@$(call put_filled,lib/pkgconfig,optima.pc)
	@$(call put,lib/cmake/Optima,deploy/OptimaConfig.cmake)
	@$(call put_filled,lib/cmake/Optima,OptimaConfigVersion.cmake)
	@set -e; for file in $$(cd runtime/python && find optima -name '*.py' -o -name py.typed); do \
	    install -D -m 644 runtime/python/$$file '$(ROOT)/lib/$(PYTHON_FOLDER)/'$$file; done
	@install -d '$(PYTHON_METADATA)'
	@printf 'Metadata-Version: 2.1\nName: optima-inference\nVersion: $(VERSION)\n' >'$(PYTHON_METADATA)/METADATA'
	@sed -n '/^\[project.entry-points\./,/^$$/{s/project.entry-points.//;s/"//g;p;}' pyproject.toml \
	    >'$(PYTHON_METADATA)/entry_points.txt'

install-agent:
	$(call put_programs,agent)
	@$(call put,lib/systemd/system,deploy/optima-agent.service)
	@$(call put,share/optima,deploy/optima-agent-gpu.conf)
	@install -d '$(ROOT)/lib/sysusers.d' && grep agent deploy/optima.sysusers >'$(ROOT)/lib/sysusers.d/optima-agent.conf'

install-compiler: $(GRAPH_LIBRARY)
	$(call put_programs,compiler)
	@$(call put,include,compiler/api/optima_graph.h)
	@$(call put,lib,$(BUILD)/lib/$(GRAPH_SONAME))
	@ln -sf $(GRAPH_SONAME) '$(ROOT)/lib/liboptima_graph.so'
	@$(call put_filled,lib/pkgconfig,optima-graph.pc)

install-server:
	$(call put_programs,server)
	@$(call put,lib/systemd/system,deploy/optima-server.service deploy/optima-worker@.service)
	@install -d '$(ROOT)/lib/sysusers.d' && grep -v agent deploy/optima.sysusers >'$(ROOT)/lib/sysusers.d/optima-server.conf'

deb:
	@$(INSTALL) deb $(if $(CROSS),arm)
	@$(MAKE) packages BUILD=$(NATIVE)

# In a make of its own, which sees the LLVM that has just been installed.
.PHONY: packages
packages: $(if $(CROSS),agent,all)
	@rm -rf $(BUILD)/deb
	@set -e; for part in $(PARTS); do \
	    $(MAKE) -s install-$$part BUILD=$(NATIVE) PREFIX=/usr DESTDIR=$(BUILD)/deb/$$part >/dev/null; done
	@CROSS=$(CROSS) LINKER=$(LLVM_BIN)/ld.lld deploy/make-debs $(BUILD)/deb $(VERSION) $(PARTS)

dist: $(PYTHON)
	OPTIMA_BUILD=$(BUILD) $(PYTHON) -m hatchling build --directory $(BUILD)/dist
