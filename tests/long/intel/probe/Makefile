all: sums_c sums_host sums_fortran ranks product kernel selected_gcc

sums_c: sums.c
	$(CC) $(CFLAGS) -Wall -Werror -c $< && $(CC) -Werror sums.o -o $@ $(LDFLAGS) $(LIBS)
sums_host: sums.c
	$(CC) -O2 -xHost $< -o $@
sums_fortran: sums.f90
	$(FC) $(FFLAGS) $< -o $@
ranks: ranks.f90
	$(MPIFC) $(FFLAGS) $< -o $@
product: product.c
	$(CC) $(CFLAGS) $(CPPFLAGS) $< -o $@ $(LDFLAGS) $(LIBBLAS)
kernel: kernel.cpp
	$(CXX) $(CXXFLAGS) -fsycl $< -o $@
selected_gcc:
	$(CXX) -v -x c++ -c /dev/null -o /dev/null 2>&1 | grep 'Selected GCC' > $@
