// Stand-ins for NVIDIA's driver and cuBLAS, in one library, that compute on the host and keep the documented rules.
// Work happens only when it is waited for, memory starts as NaNs, and the host cannot read a card's addresses.
//
// STUB_CARDS    "BUS:CAPABILITY:BYTES ...", in CUDA's order
// STUB_LOG      a file that gets a line for each call of note, starting with the card's bus
// STUB_LOSES    "BUS:N": after N products, that card is gone
// STUB_DELAY    milliseconds that each product sleeps
// STUB_DRIVER   the driver's CUDA version
#pragma once

#include <cuda.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

struct CUctx_st {
  int bus = 0;
  int capability = 0;
  std::size_t memory = 0;
  std::size_t used = 0;
  int products_left = -1;
};

struct CUstream_st {
  CUcontext card;
  std::vector<std::function<CUresult()>> queue;
};

struct CUevent_st {
  unsigned flags = 0;
  CUstream stream = nullptr;
  bool reached = false;
  std::chrono::steady_clock::time_point time;
};

namespace stub {

/// The calling thread's; null where it has set none.
CUcontext current_card();

/// Null unless all `size` bytes lie within one allocation.
std::byte* on_card(CUdeviceptr address, std::size_t size);

void log(const std::string& line);

}  // namespace stub
