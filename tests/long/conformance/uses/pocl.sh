# shellcheck shell=bash
# Compiles and runs an OpenCL kernel.
cat >use.c <<'C'
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
int main(void) {
    const char *source = "kernel void square(global int *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
    int numbers[] = {2, 3};
    size_t count = 2;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, 0) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, 0)) return 1;
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
    cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
    if (clBuildProgram(program, 1, &device, "", 0, 0)) return 2;
    cl_kernel kernel = clCreateKernel(program, "square", 0);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, 0);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(queue, kernel, 1, 0, &count, 0, 0, 0, 0);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, 0, 0);
    return numbers[0] != 4 || numbers[1] != 9;
}
C
gcc use.c -lOpenCL -o use
./use
