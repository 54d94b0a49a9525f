# Stands in for the makefile of each FFTW interface, with the variables of the real ones.
CC = $(if $(interface),mpiicx,icx)

libintel64:
	$(CC) -Wall -Werror $(CFLAGS) -I$(MKLROOT)/include/fftw -c wrapper.c -o $(INSTALL_DIR)/wrapper.o
	ar rs $(INSTALL_DIR)/libwrapper.a $(INSTALL_DIR)/wrapper.o
