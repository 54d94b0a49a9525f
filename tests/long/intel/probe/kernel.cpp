#include <sycl/sycl.hpp>

int main() {
    sycl::queue queue{sycl::cpu_selector_v};
    int *squares = sycl::malloc_shared<int>(100, queue);
    queue.parallel_for(100, [=](sycl::id<1> i) { squares[i] = i[0] * i[0]; }).wait();
    return squares[99] != 9801;
}
