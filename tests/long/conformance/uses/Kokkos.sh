# shellcheck shell=bash
# Adds numbers in parallel, in a project that finds Kokkos through CMake.
cat >use.cpp <<'CPP'
#include <Kokkos_Core.hpp>
int main() {
    Kokkos::ScopeGuard running;
    int sum = 0;
    Kokkos::parallel_reduce(101, [](int number, int &part) { part += number; }, sum);
    return sum != 5050;
}
CPP
printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(use CXX)' 'find_package(Kokkos REQUIRED)' \
    'add_executable(use use.cpp)' 'target_link_libraries(use Kokkos::kokkos)' >CMakeLists.txt
cmake .
make
./use
