# Stands in for the makefile of Intel MPI's binding kit.
all:
	mkdir -p include/$(NAME)
	printf 'module mpi_rebuilt\nuse mpi_f08\nend\n' > rebuilt.f90
	$(F90) -I$(MPI_INST)/include/mpi -module include/$(NAME) -c rebuilt.f90
