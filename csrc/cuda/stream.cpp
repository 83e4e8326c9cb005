#include "cuda/stream.h"

#include <mutex>
#include <set>

#include "core/blocking.h"

namespace opweave::cuda {
namespace {

thread_local uintptr_t current_handles[Device::kMostDevices];

std::mutex permanent_mutex;
auto& permanent_handles = *new std::set<uintptr_t>{kLegacyStream};  // Threads may run during exit.

}  // namespace

Stream create_stream(Device device) {
  const ContextScope scope(device);
  CUstream_st* handle = nullptr;
  check(driver().create_stream(&handle, kStreamNonBlocking), "creating a stream");
  const Stream stream{device, reinterpret_cast<uintptr_t>(handle)};
  const std::lock_guard lock(permanent_mutex);
  permanent_handles.insert(stream.handle);
  return stream;
}

bool is_permanent(Stream stream) {
  const std::lock_guard lock(permanent_mutex);
  return permanent_handles.contains(stream.handle);
}

Stream current_stream(Device device) {
  const uintptr_t handle = current_handles[device.index()];
  return {device, handle != 0 ? handle : kLegacyStream};
}

void set_current_stream(Stream stream) { current_handles[stream.device.index()] = stream.handle; }

Event::Event(Stream stream) {
  const ContextScope scope(stream.device);
  check(driver().create_event(&handle_, kEventDisableTiming), "creating an event");
  if (const Result result = driver().record_event(handle_, stream.get()); result != kSuccess) {
    driver().destroy_event(handle_);
    report_failure(result, "marking a stream");
  }
}

Event::~Event() { driver().destroy_event(handle_); }

void Event::make_wait(Stream stream) const {
  const ContextScope scope(stream.device);
  check(driver().wait_for_event(stream.get(), handle_, 0), "ordering two streams");
}

bool Event::is_pending() const { return driver().query_event(handle_) == kNotReady; }

void order(Stream earlier, Stream later) {
  if (earlier != later) Event(earlier).make_wait(later);
}

void wait_for(Stream stream) {
  const ContextScope scope(stream.device);
  const BlockingScope blocking;
  check(driver().synchronize_stream(stream.get()), "running queued work");
}

void wait_for(Device device) {
  const ContextScope scope(device);
  const BlockingScope blocking;
  check(driver().synchronize_context(), "running queued work");
}

}  // namespace opweave::cuda
