#include "cuda/storage.h"

#include "core/error.h"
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

// A block of a pool, freed in the order of `stream`.
struct PoolBlock : Storage {
  ~PoolBlock() override {
    if (address == 0) return;
    ignoring_driver_errors([&] {
      const ContextScope scope(stream.device);
      driver().free(address, stream.get());
    });
  }

  Address address = 0;
  Stream stream;
};

struct DeviceStorage : Storage {
  DeviceStorage(Stream stream, int64_t bytes) : last_use(stream), bytes(bytes) {}

  Stream last_use;
  int64_t bytes;
  bool is_lent = false;
};

DeviceStorage& storage_of(const Tensor& tensor) {
  return static_cast<DeviceStorage&>(*tensor.storage());
}

struct PoolStorage : DeviceStorage {
  using DeviceStorage::DeviceStorage;

  ~PoolStorage() override {
    block.stream = {last_use.device};
    ignoring_driver_errors([&] {
      if (!is_lent) {
        block.stream = surviving(last_use);
        return;
      }
      auto kept = std::make_shared<PoolBlock>();
      kept->address = std::exchange(block.address, 0);
      kept->stream = {last_use.device};
      keep_until_idle(std::move(kept), last_use.device, bytes);
    });
  }

  PoolBlock block;
};

// Its library would reuse the memory at once, without knowing of our queued work.
struct AdoptedStorage : DeviceStorage {
  AdoptedStorage(std::shared_ptr<Storage> owner, Stream stream, int64_t bytes)
      : DeviceStorage(stream, bytes), owner(std::move(owner)) {}

  ~AdoptedStorage() override {
    if (!owner) return;
    ignoring_driver_errors([&] {
      if (is_lent) return keep_until_idle(owner, last_use.device, bytes);
      keep_until_done(owner, surviving(last_use));
    });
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

Allocation allocate(int64_t bytes, Device device) {
  const Context& context = context_of(device);
  const Stream stream = current_stream(device);
  if (const Guest* guest = guests[device.index()]) {
    auto [owner, data] = guest->allocate(bytes);
    return {std::make_shared<BorrowedStorage>(std::move(owner), stream, bytes), data};
  }
  auto storage = std::make_shared<PoolStorage>(stream, bytes);
  if (bytes == 0) return {std::move(storage), nullptr};

  release_oldest_finished();
  const ContextScope scope(device, context);
  Address address = 0;
  const auto request = [&] {
    return driver().allocate(&address, bytes, context.pool, stream.get());
  };
  Result result = request();
  if (result == kOutOfMemory) {
    // Memory that was freed behind queued work becomes available once that has run.
    empty_cache(device);
    result = request();
  }
  if (result == kOutOfMemory) {
    size_t free = 0;
    size_t total = 0;
    driver().memory_info(&free, &total);
    fail(Error::Kind::memory, "cannot allocate ", bytes, " bytes on ", device, ", which has ", free,
         " of ", total, " free; delete tensors, or work in smaller pieces");
  }
  check(result, "allocating memory");
  storage->block.address = address;
  return {std::move(storage), reinterpret_cast<char*>(address)};
}

std::shared_ptr<Storage> adopt(std::shared_ptr<Storage> owner, Stream stream, int64_t bytes) {
  context_of(stream.device);
  if (guests[stream.device.index()]) {
    return std::make_shared<BorrowedStorage>(std::move(owner), stream, bytes);
  }
  return std::make_shared<AdoptedStorage>(std::move(owner), stream, bytes);
}

Stream lend(const Tensor& tensor, std::optional<Stream> consumer) {
  const std::lock_guard lock(submitting);
  DeviceStorage& storage = storage_of(tensor);
  const Stream stream = surviving(storage.last_use);
  if (consumer) order(stream, *consumer);
  storage.is_lent = true;
  return stream;
}

void empty_cache(Device device) {
  synchronize(device);
  wait_for(device);  // For the frees that this has just queued.
  const ContextScope scope(device);
  check(driver().trim_pool(context_of(device).pool, 0), "releasing cached memory");
}

Submission::Submission(Device device)
    : context_(device), lock_(submitting), stream_(current_stream(device)) {}

void Submission::use(const Tensor& tensor) const {
  Stream& last_use = storage_of(tensor).last_use;
  if (last_use != stream_) order(surviving(last_use), stream_);
  last_use = stream_;
}

}  // namespace opweave::cuda
