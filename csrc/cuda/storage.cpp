#include "cuda/storage.h"

#include "core/error.h"
#include "cuda/capture.h"
#include "cuda/retention.h"

namespace opweave::cuda {
namespace {

// Nothing under this lock may run Python, which could wait for a thread that waits for the lock.
std::mutex submitting;

// For destructors. After a device fault or at exit every call fails, and the memory is gone anyway.
template <class Action>
void ignoring_driver_errors(const Action& action) {
  try {
    action();
  } catch (const Error&) {
  }
}

// Memory from the driver. A pool's is freed in the order of `stream`, and any other at once.
struct Block : Storage {
  explicit Block(Stream stream, Address address = 0) : address(address), stream(stream) {}

  ~Block() override {
    if (address == 0) return;
    ignoring_driver_errors([&] {
      const ContextScope scope(stream.device);
      const BesideCapture beside;
      context_of(stream.device).pool ? driver().free(address, stream.get())
                                     : driver().free_now(address);
    });
  }

  Address address;
  Stream stream;
};

struct DeviceStorage : Storage {
  DeviceStorage(Stream stream, int64_t bytes) : last_use(stream), bytes(bytes) {}

  // A stream that is behind all our work on the memory. None if a capture is in the way.
  std::optional<Stream> last_stream() const {
    std::optional<Stream> found;
    ignoring_driver_errors([&] {
      const Stream stream = surviving(last_use), current = current_stream(last_use.device);
      if (!touches_capture(stream) && (stream == current || !is_capturing(current))) found = stream;
    });
    return found;
  }

  void keep_until_unused(std::shared_ptr<Storage> memory, std::optional<Stream> last) const {
    ignoring_driver_errors([&] {
      if (last && !is_lent) return keep_until_done(std::move(memory), *last);
      keep_until_idle(std::move(memory), last_use.device, bytes,
                      /*may_wait=*/last && !was_captured);
    });
  }

  Stream last_use;
  int64_t bytes;
  bool is_lent = false;  // To another library or to a graph, which may use it on any stream.
  // That capture may be going on, on a stream that is no longer current.
  bool was_captured = false;
};

DeviceStorage& storage_of(const Tensor& tensor) {
  return static_cast<DeviceStorage&>(*tensor.storage());
}

struct OwnStorage : DeviceStorage {
  using DeviceStorage::DeviceStorage;

  ~OwnStorage() override {
    if (address == 0) return;
    const Device device = last_use.device;
    const std::optional<Stream> last = last_stream();
    if (last && !is_lent && context_of(device).pool) {
      const Block freed(*last, address);
    } else {
      keep_until_unused(std::make_shared<Block>(Stream{device}, address), last);
    }
  }

  Address address = 0;
};

// A graph allocates and frees it each time that it runs.
struct GraphStorage : DeviceStorage {
  GraphStorage(Stream stream, int64_t bytes) : DeviceStorage(stream, bytes), block(stream) {}

  Block block;
};

// Its library would reuse the memory at once, without knowing of our queued work.
struct AdoptedStorage : DeviceStorage {
  AdoptedStorage(std::shared_ptr<Storage> owner, Stream stream, int64_t bytes)
      : DeviceStorage(stream, bytes), owner(std::move(owner)) {}

  ~AdoptedStorage() override {
    if (owner) keep_until_unused(std::move(owner), last_stream());
  }

  std::shared_ptr<Storage> owner;
};

// It goes back at once, since whatever its library next does with it is behind our work.
struct BorrowedStorage : DeviceStorage {
  BorrowedStorage(std::shared_ptr<Storage> owner, Stream stream, int64_t bytes)
      : DeviceStorage(stream, bytes), owner(std::move(owner)) {}

  std::shared_ptr<Storage> owner;
};

thread_local const Guest* guests[Device::kMostDevices];

Result request_memory(Address& address, int64_t bytes, Stream stream) {
  const Context& context = context_of(stream.device);
  const ContextScope scope(stream.device, context);
  const BesideCapture beside;
  if (context.pool == nullptr) return driver().allocate_now(&address, bytes);
  return driver().allocate(&address, bytes, context.pool, stream.get());
}

}  // namespace

Guest::Guest(Stream stream, Allocator allocator)
    : allocator_(std::move(allocator)),
      displaced_stream_(swap_current_stream(stream)),
      displaced_(std::exchange(guests[stream.device.index()], this)) {}

Guest::~Guest() {
  guests[displaced_stream_.device.index()] = displaced_;
  swap_current_stream(displaced_stream_);
}

const Storage* borrowed_storage(const Tensor& tensor) {
  const auto* borrowed = dynamic_cast<const BorrowedStorage*>(&*tensor.storage());
  return borrowed ? borrowed->owner.get() : nullptr;
}

Allocation allocate(const Shape& shape, DType dtype, Device device) {
  const int64_t bytes = checked_size(shape, 1) * itemsize(dtype);
  context_of(device);  // Throws unless it exists.
  const Stream stream = current_stream(device);
  if (const Guest* guest = guests[device.index()]) {
    auto [owner, data] = guest->allocate(shape, dtype);
    return {std::make_shared<BorrowedStorage>(std::move(owner), stream, bytes), data};
  }
  auto storage = std::make_shared<OwnStorage>(stream, bytes);
  if (bytes == 0) return {std::move(storage), nullptr};

  refuse_in_capture(device, "allocate a tensor",
                    "an op can be captured only with out=, and if it needs no tensor on the way");
  release_oldest_finished();
  Address address = 0;
  Result result = request_memory(address, bytes, stream);
  if (result == kOutOfMemory) {
    // Memory that was freed behind queued work becomes available once that has run.
    empty_cache(device);
    result = request_memory(address, bytes, stream);
  }
  if (result == kOutOfMemory) {
    const ContextScope scope(device);
    size_t free = 0;
    size_t total = 0;
    driver().memory_info(&free, &total);
    fail(Error::Kind::memory, "cannot allocate ", bytes, " bytes on ", device, ", which has ", free,
         " of ", total, " free; delete tensors, or work in smaller pieces");
  }
  check(result, "allocating memory");
  storage->address = address;
  return {std::move(storage), reinterpret_cast<char*>(address)};
}

Tensor scratch(int64_t bytes, Device device) {
  const Stream stream = current_stream(device);
  if (guests[device.index()] || !context_of(device).pool || !is_capturing(stream)) {
    return Tensor({bytes}, DType::uint8, device);
  }
  auto storage = std::make_shared<GraphStorage>(stream, bytes);
  check(request_memory(storage->block.address, bytes, stream), "allocating memory for a graph");
  char* const data = reinterpret_cast<char*>(storage->block.address);
  return Tensor({std::move(storage), data}, {bytes}, {1}, DType::uint8, device, Access::writable);
}

std::shared_ptr<Storage> adopt(std::shared_ptr<Storage> owner, Stream stream, int64_t bytes) {
  context_of(stream.device);
  if (guests[stream.device.index()]) {
    return std::make_shared<BorrowedStorage>(std::move(owner), stream, bytes);
  }
  return std::make_shared<AdoptedStorage>(std::move(owner), stream, bytes);
}

Stream lend(const Tensor& tensor, std::optional<Stream> consumer) {
  DeviceStorage& storage = storage_of(tensor);
  if (dynamic_cast<OwnStorage*>(&storage)) {
    const BesideCapture beside;
    open_pool_to_peers(tensor.device());
  }
  const std::lock_guard lock(submitting);
  const Stream stream = surviving(storage.last_use);
  if (consumer) order(stream, *consumer);
  storage.is_lent = true;
  return stream;
}

void empty_cache(Device device) {
  synchronize(device);
  wait_for(device);  // For the frees that this has just queued.
  const ContextScope scope(device);
  if (auto* pool = context_of(device).pool)
    check(driver().trim_pool(pool, 0), "releasing cached memory");
}

Submission::Submission(Device device)
    : context_(device),
      lock_(submitting),
      stream_(current_stream(device)),
      is_captured_(is_capturing(stream_)) {}

void Submission::use(const Tensor& tensor) const {
  Stream& last_use = storage_of(tensor).last_use;
  if (last_use != stream_) order(surviving(last_use), stream_);
  last_use = stream_;
  if (is_captured_) storage_of(tensor).is_lent = storage_of(tensor).was_captured = true;
}

}  // namespace opweave::cuda
