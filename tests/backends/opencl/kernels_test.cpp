// Calls the first OpenCL device from this process and one thread, which Oclgrind needs to see uninitialised reads.

#include "backends/opencl/query.hpp"
#include "backends/opencl/roofline.hpp"
#include "support/catch.hpp"
#include "support/opencl_unit.hpp"

namespace triroute::opencl {
namespace {

TEST_CASE("the roofline has a peak for each precision", "[kernels]") {
  const std::vector<Precision> precisions = survey_drivers().units.at(0).precisions;
  const Roofline roofline = measure_roofline(first_unit(), precisions);
  for (const Precision precision : precisions) CHECK(roofline.peak.at(precision) > 0);
  CHECK(roofline.bandwidth > 0);
  CHECK(roofline.launch > 0);
}

TEST_CASE("errors name the call and the status") {
  const Unit unit = first_unit();
  CHECK_THROWS_WITH(on_device("gpu0", [&] { return cl::Buffer(unit.context(), CL_MEM_READ_WRITE, 0); }),
                    "OpenCL on gpu0: clCreateBuffer failed with CL_INVALID_BUFFER_SIZE");
  CHECK_THROWS_WITH(unit.build("kernel void broken() { undeclared(); }", ""),
                    mentions("clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE") && mentions("undeclared"));
}

// Run only under Oclgrind, to show that its findings would be noticed.
TEST_CASE("a kernel that reads out of bounds", "[.faulty]") {
  const Unit unit = first_unit();
  cl::Kernel kernel(unit.build("kernel void stray(global int* data) { data[0] = data[1]; }", ""), "stray");
  const cl::Buffer one_int(unit.context(), CL_MEM_READ_WRITE, sizeof(cl_int));
  kernel.setArg(0, one_int);
  const cl::CommandQueue queue = unit.new_queue();
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1);
  CHECK(queue.finish() == CL_SUCCESS);
}

}  // namespace
}  // namespace triroute::opencl
