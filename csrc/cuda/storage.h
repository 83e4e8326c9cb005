// Device memory, and the stream order that keeps its use safe.
//
// Each allocation remembers the last stream that used it. Another stream waits for that one before
// it starts, and the memory is freed behind it. So waiting on the last stream covers all our work.
#pragma once

#include <functional>
#include <mutex>

#include "core/tensor.h"
#include "cuda/stream.h"

namespace opweave::cuda {

// From the device's pool, in the order of its current stream. No bytes give a null pointer.
Allocation allocate(const Shape& shape, DType dtype, Device device);

// Bytes that must be let go of before the op returns. So unlike others, a CUDA graph can own them.
Tensor scratch(int64_t bytes, Device device);

// Storage for another library's memory, which is ready on `stream`. `owner` is let go of once our
// work on the memory has run. It is null if the library itself waits for that.
std::shared_ptr<Storage> adopt(std::shared_ptr<Storage> owner, Stream stream, int64_t bytes);

// Notes that another library will use the memory, and makes `consumer` wait if that is known. The
// library can go on to other streams unseen, so the memory is freed only when the device is idle.
// Returns a stream that covers our pending work.
Stream lend(const Tensor& tensor, std::optional<Stream> consumer);

// While it lasts, this thread's work on the device is like another library's own: it goes on that
// library's stream, in memory from its allocator, which must reuse memory in the stream's order.
// Nothing is kept for queued work and no event is made, so a CUDA graph can capture the stream.
// Tensors that are made or adopted meanwhile must not be used afterwards.
class Guest {
 public:
  using Allocator = std::function<Allocation(const Shape& shape, DType dtype)>;

  Guest(Stream stream, Allocator allocator);
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  ~Guest();

  Allocation allocate(const Shape& shape, DType dtype) const { return allocator_(shape, dtype); }

 private:
  Allocator allocator_;
  Stream displaced_stream_;
  const Guest* displaced_;
};

// What a Guest has allocated or adopted for the tensor, or null.
const Storage* borrowed_storage(const Tensor& tensor);

// Waits for the device, and gives the pool's free memory back to the driver.
void empty_cache(Device device);

// The right to queue work on a device's current stream. While it lasts, no other thread can
// come between noting a tensor's use and queueing that use.
class Submission {
 public:
  explicit Submission(Device device);

  Stream stream() const { return stream_; }
  void use(const Tensor& tensor) const;

 private:
  ContextScope context_;
  std::lock_guard<std::mutex> lock_;
  Stream stream_;
  bool is_captured_;
};

}  // namespace opweave::cuda
