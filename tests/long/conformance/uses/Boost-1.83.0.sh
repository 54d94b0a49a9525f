# shellcheck shell=bash
# Runs a thread.
echo 'int main() { int set = 0; boost::thread([&] { set = 1; }).join(); return !set; }' >use.cpp
g++ -include boost/thread.hpp use.cpp -lboost_thread -o use
ldd use | grep -F "$EBROOTBOOST/lib"
./use
