// The benchmark's peer for kernel jobs: three of the examples, with OpenCL and nothing else.
//   bare_opencl heat  SOURCE OUT N STEPS GRID
//   bare_opencl nbody SOURCE OUT BODIES STEPS POSITIONS
//   bare_opencl add   SOURCE OUT N COUNT A B      (A holds COUNT matrices; OUT gets the last sum)
// The files hold bare floats.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

std::string contents(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::size_t round_up(std::size_t count, std::size_t step) { return (count + step - 1) / step * step; }

struct Host {
  cl::Context context{CL_DEVICE_TYPE_CPU};
  cl::CommandQueue queue{context};

  cl::Kernel kernel(const std::string& path, const char* name, const std::string& options = "") const {
    const cl::Program program(context, contents(path));
    program.build(("-cl-std=CL1.2 " + options).c_str());
    return {program, name};
  }
  cl::Buffer buffer(std::string bytes) const {
    return {context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data()};
  }
  cl::Buffer zeros(std::size_t size) const { return buffer(std::string(size, '\0')); }

  /// The kernel reads its first argument and writes its second.
  std::string iterate(cl::Kernel& kernel, std::string state, int steps, const cl::NDRange& global,
                      const cl::NDRange& local) const {
    cl::Buffer now = buffer(state);
    cl::Buffer next = zeros(state.size());
    for (int step = 0; step < steps; ++step) {
      kernel.setArg(0, now);
      kernel.setArg(1, next);
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, global, local);
      std::swap(now, next);
    }
    queue.enqueueReadBuffer(now, CL_TRUE, 0, state.size(), state.data());
    return state;
  }
};

std::string heat(const Host& host, const std::string& source, int n, int steps, const std::string& grid) {
  cl::Kernel kernel = host.kernel(source, "diffuse", "-DN=" + std::to_string(n));
  kernel.setArg(2, 0.2F);
  return host.iterate(kernel, contents(grid), steps, {round_up(n, 64), round_up(n, 4)}, {64, 4});
}

std::string nbody(const Host& host, const std::string& source, int bodies, int steps, const std::string& positions) {
  const struct {
    int bodies;
    float step, softening, gravity;
  } world{bodies, 0.01F, 0.01F, static_cast<float>(1.0 / bodies)};
  cl::Kernel kernel = host.kernel(source, "advance");
  const cl::Buffer velocity = host.zeros(bodies * sizeof(cl_float4));
  kernel.setArg(2, velocity);
  kernel.setArg(3, world);
  kernel.setArg(4, cl::Local(64 * sizeof(cl_float4)));
  return host.iterate(kernel, contents(positions), steps, round_up(bodies, 64), 64);
}

std::string add(const Host& host, const std::string& source, int n, int count, const std::string& many,
                const std::string& one) {
  std::string matrix = contents(one);
  const cl::Buffer a = host.zeros(matrix.size());
  const cl::Buffer b = host.buffer(matrix);
  const cl::Buffer sum = host.zeros(matrix.size());
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer, int> kernel(host.kernel(source, "add"));
  cl::CommandQueue queue = host.queue;
  std::ifstream rows(many, std::ios::binary);
  for (int item = 0; item < count; ++item) {
    rows.read(matrix.data(), std::ssize(matrix));
    queue.enqueueWriteBuffer(a, CL_FALSE, 0, matrix.size(), matrix.data());
    kernel({queue, cl::NDRange(n, n)}, a, b, sum, n);
    queue.enqueueReadBuffer(sum, CL_TRUE, 0, matrix.size(), matrix.data());
  }
  return matrix;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 6) return 2;
  const int size = std::stoi(words[3]);
  const int times = std::stoi(words[4]);
  const Host host;
  std::ofstream(words[2], std::ios::binary)
      << (words[0] == "add" ? add(host, words[1], size, times, words[5], words.at(6))
                            : (words[0] == "heat" ? heat : nbody)(host, words[1], size, times, words[5]));
}
