#include "cuda/context.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/error.h"
#include "cuda/capture.h"
#include "cuda/kernels/arguments.h"

namespace opweave::cuda {
namespace {

std::atomic<const Context*> contexts[Device::kMostDevices];

int handle_of(Device device) {
  if (!device.is_cuda()) fail(Error::Kind::value, "expected a CUDA device, not '", device, "'");
  if (device.index() >= device_count()) {
    fail(Error::Kind::value, "there is no device '", device, "': this process sees ",
         device_count(), " CUDA device(s)");
  }
  int handle = 0;
  check(driver().get_device(&handle, device.index()), "finding a device");
  return handle;
}

int attribute_of(int device_handle, int attribute) {
  int value = 0;
  check(driver().device_attribute(&value, attribute, device_handle), "describing a device");
  return value;
}

// A pool of our own, so that its settings do not affect other libraries.
CUmemPoolHandle_st* create_pool(Device device) {
  const PoolProperties properties{.location_id = device.index()};
  CUmemPoolHandle_st* pool = nullptr;
  check(driver().create_pool(&pool, &properties), "creating a memory pool");
  // By default a pool gives all free memory back at each wait, and getting it again is slow.
  uint64_t kept = UINT64_MAX;
  check(driver().set_pool_attribute(pool, kPoolReleaseThreshold, &kept),
        "setting up a memory pool");
  return pool;
}

Context open_context(Device device) {
  const int handle = handle_of(device);
  const BesideCapture beside;
  Context context{};
  check(driver().retain_context(&context.handle, handle), "opening a device");
  const ContextScope scope(device, context);
  if (attribute_of(handle, kHasMemoryPools)) context.pool = create_pool(device);
  context.architecture = 10 * attribute_of(handle, kComputeCapabilityMajor) +
                         attribute_of(handle, kComputeCapabilityMinor);
  context.shared_bytes = attribute_of(handle, kMostSharedBytes) - kMostDeclaredBytes;
  return context;
}

}  // namespace

int device_count() {
  int count = 0;
  check(driver().device_count(&count), "counting devices");
  return count;
}

std::string device_name(Device device) {
  char name[256] = {};
  check(driver().device_name(name, sizeof(name), handle_of(device)), "describing a device");
  return name;
}

const Context& context_of(Device device) {
  static std::mutex opening;
  if (!device.is_cuda()) handle_of(device);
  std::atomic<const Context*>& context = contexts[device.index()];
  if (context == nullptr) {
    const std::lock_guard lock(opening);
    if (context == nullptr) context = new Context(open_context(device));
  }
  return *context;
}

bool is_in_use(Device device) { return contexts[device.index()] != nullptr; }

void open_pool_to_peers(Device device) {
  static std::atomic<bool> is_open[Device::kMostDevices];
  CUmemPoolHandle_st* const pool = context_of(device).pool;
  if (pool == nullptr || is_open[device.index()]) return;
  for (int peer = 0; peer < std::min(device_count(), Device::kMostDevices); ++peer) {
    if (peer == device.index()) continue;
    int can_reach = 0;
    check(driver().can_reach_peer(&can_reach, handle_of(Device::cuda(peer)), handle_of(device)),
          "describing a device");
    if (!can_reach) continue;
    const PoolAccess access{.location_id = peer};
    const Result result = driver().set_pool_access(pool, &access, 1);
    const bool stays_apart = result == kTooManyPeers || result == kNotSupported;
    if (!stays_apart) check(result, "sharing memory with another device");
  }
  is_open[device.index()] = true;
}

ContextScope::ContextScope(Device device, const Context& context) {
  check(driver().current_context(&displaced_), "finding the current context");
  if (displaced_ == context.handle) return;
  check(driver().set_context(context.handle), "switching devices");
  // A thread with no context is on device 0 as far as others can tell, so that one can stay.
  restores_ = displaced_ != nullptr || device.index() != 0;
}

ContextScope::~ContextScope() {
  if (restores_) driver().set_context(displaced_);
}

}  // namespace opweave::cuda
