// The start of every kernel of a model. Shapes arrive as arguments, so one compiled kernel serves every layer, batch
// and length of text that has the same types and the same maps after it.
//
// The host defines:
//   Number, FLOATING, DOUBLE   the type of all arithmetic, whatever types the buffers have
//   GROUP                      the work items in a group, which has one dimension
//   RANK                       the axes of a Walk
//   DATA, LOAD_DATA(offset)    for each buffer, here `data`: its element type, and an element as a Number
//   RESULT_PARAMETERS          the buffers `result` and `fault`, and the operands of the maps that follow
//   STORE(offset, value)       writes an element of the result
//   FINISH(index, value)       applies those maps and stores; `index` counts the results in the order of memory
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

// GPUs have no instruction for dividing integers. This does it, below 2^31, with one multiplication.
typedef struct {
  uint extent, magic, shift;
} Divisor;

static uint quotient(uint number, Divisor by) { return (mul_hi(number, by.magic) + number) >> by.shift; }

// Removes the lowest digit, in the base `by`, from `number` and returns it.
static uint take_digit(uint* number, Divisor by) {
  const uint whole = *number;
  *number = quotient(whole, by);
  return whole - *number * by.extent;
}

// The way through an array that may be transposed, sliced or repeated. The innermost axis comes first.
typedef struct {
  int offset;
  struct {
    Divisor size;
    int stride;
  } axes[RANK];
} Walk;

static int locate(Walk walk, uint index) {
  int offset = walk.offset;
#pragma unroll
  for (int axis = 0; axis < RANK - 1; ++axis)
    offset += (int)take_digit(&index, walk.axes[axis].size) * walk.axes[axis].stride;
  return offset + (int)index * walk.axes[RANK - 1].stride;
}

// The first thing wrong with a launch's data. `Fault` in plan.hpp is the same.
enum { FAULT_NONE, FAULT_INDEX, FAULT_DIVISION };
typedef struct {
  int kind;
  int extent;
  long index;
} Fault;

static void report(global Fault* fault, int kind, long index, int extent) {
  if (atomic_cmpxchg(&fault->kind, FAULT_NONE, kind) != FAULT_NONE) return;
  fault->index = index;
  fault->extent = extent;
}
