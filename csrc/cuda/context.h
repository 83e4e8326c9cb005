// Each device's primary context, which PyTorch and CuPy use too.
#pragma once

#include <string>

#include "core/device.h"
#include "cuda/driver.h"

namespace opweave::cuda {

struct Context {
  CUctx_st* handle;
  CUmemPoolHandle_st* pool;  // Null if the device has none, as a fraction of a GPU may not.
  int architecture;          // 90 for compute capability 9.0.
  int shared_bytes;          // What a block can have, beyond what its kernel declares.
};

int device_count();
std::string device_name(Device device);

// Sets the device up at first use. Throws if it does not exist.
const Context& context_of(Device device);

// Whether it has been set up. This opens no library.
bool is_in_use(Device device);

// Lets kernels on every device that can reach this one use its pool's memory. Other libraries ask
// that for their contexts and count on it, but a pool does not follow its context.
void open_pool_to_peers(Device device);

// Makes a device's context current, and afterwards restores the one that other libraries expect.
class ContextScope {
 public:
  explicit ContextScope(Device device) : ContextScope(device, context_of(device)) {}
  ContextScope(Device device, const Context& context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  CUctx_st* displaced_ = nullptr;
  bool restores_ = false;
};

}  // namespace opweave::cuda
