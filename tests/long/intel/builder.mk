# Stands in for the makefile of MKL's builder, which would link the static libraries.
LAYER = $(if $(threading),sequential,$(parallel)_thread)

libintel64:
	gcc -shared -o $(name).so $$(sed s/^/-u/ $(export)) -L../../../../lib $(SYSTEM_LIBS) -Wl,--no-as-needed \
	  -lmkl_$(IFACE_COMP_PART)_lp64 -lmkl_$(LAYER) -lmkl_core
