#include "cuda/storage.h"

#include <atomic>
#include <list>

#include "core/error.h"

namespace opweave::cuda {
namespace {

// Nothing under this lock may run Python, which could wait for a thread that waits for the lock.
std::mutex submitting;

struct DeviceStorage : Storage {
  explicit DeviceStorage(Stream stream) : last_use(stream) {}

  // Puts other libraries' work on the memory before whatever `last_use` is given next.
  void settle_loans() const {
    if (has_unknown_borrower) {
      wait_for(last_use.device);
    } else if (borrower) {
      order(*borrower, last_use);
    }
  }

  Stream last_use;
  std::optional<Stream> borrower;
  bool has_unknown_borrower = false;
};

DeviceStorage& storage_of(const Tensor& tensor) {
  return static_cast<DeviceStorage&>(*tensor.storage());
}

// For destructors. After a device fault or at exit every call fails, and the memory is gone anyway.
template <class Action>
void ignoring_driver_errors(const Action& action) {
  try {
    action();
  } catch (const Error&) {
  }
}

struct PoolStorage : DeviceStorage {
  using DeviceStorage::DeviceStorage;

  ~PoolStorage() override {
    if (address == 0) return;
    ignoring_driver_errors([&] {
      const ContextScope scope(last_use.device);
      settle_loans();
      driver().free(address, last_use.get());
    });
  }

  Address address = 0;
};

// Owners of adopted memory that queued work may still use. Its library would reuse it at once.
class Returns {
 public:
  static Returns& instance() {
    static Returns* const returns = new Returns();  // Never destroyed: Python is gone by then.
    return *returns;
  }

  void add(std::shared_ptr<Storage> owner, Stream stream) {
    const std::lock_guard lock(mutex_);
    waiting_.emplace_back(stream).owner = std::move(owner);
    is_empty_ = false;
  }

  // Oldest first. Unless `all`, it stops at the first that is not done, and so costs little.
  void release_finished(bool all) {
    if (is_empty_) return;
    std::list<Waiting> finished;  // Destroyed after the lock is released, as owners run Python.
    const std::lock_guard lock(mutex_);
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const auto item = next++;
      if (!item->done.is_pending()) {
        finished.splice(finished.end(), waiting_, item);
      } else if (!all) {
        break;
      }
    }
    is_empty_ = waiting_.empty();
  }

 private:
  struct Waiting {
    explicit Waiting(Stream stream) : done(stream) {}
    Event done;
    std::shared_ptr<Storage> owner;
  };

  std::mutex mutex_;
  std::list<Waiting> waiting_;
  std::atomic<bool> is_empty_ = true;
};

struct AdoptedStorage : DeviceStorage {
  AdoptedStorage(std::shared_ptr<Storage> owner, Stream stream)
      : DeviceStorage(stream), owner(std::move(owner)) {}

  ~AdoptedStorage() override {
    ignoring_driver_errors([&] {
      settle_loans();
      Returns::instance().add(owner, last_use);
      Returns::instance().release_finished(false);
    });
  }

  std::shared_ptr<Storage> owner;
};

}  // namespace

Allocation allocate(int64_t bytes, Device device) {
  const Context& context = context_of(device);
  const Stream stream = current_stream(device);
  auto storage = std::make_shared<PoolStorage>(stream);
  if (bytes == 0) return {std::move(storage), nullptr};

  Returns::instance().release_finished(false);
  const ContextScope scope(context.handle);
  Address address = 0;
  const auto request = [&] {
    return driver().allocate(&address, bytes, context.pool, stream.get());
  };
  Result result = request();
  if (result == kOutOfMemory) {
    // Memory that was freed behind queued work becomes available once that has run.
    synchronize(device);
    check(driver().trim_pool(context.pool, 0), "releasing cached memory");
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
  storage->address = address;
  return {std::move(storage), reinterpret_cast<char*>(address)};
}

std::shared_ptr<Storage> adopt(std::shared_ptr<Storage> owner, Stream stream) {
  context_of(stream.device);
  return std::make_shared<AdoptedStorage>(std::move(owner), stream);
}

Stream lend(const Tensor& tensor, std::optional<Stream> consumer) {
  const std::lock_guard lock(submitting);
  DeviceStorage& storage = storage_of(tensor);
  if (consumer) order(storage.last_use, *consumer);

  // Another library's stream may be destroyed before the memory is freed, so it is not kept.
  const bool will_exist =
      consumer && (consumer->handle == kLegacyStream || consumer == storage.last_use);
  if (will_exist && storage.borrower.value_or(*consumer) == consumer) {
    storage.borrower = consumer;
  } else {
    storage.has_unknown_borrower = true;
  }
  return storage.last_use;
}

void synchronize(Device device) {
  wait_for(device);
  Returns::instance().release_finished(true);
}

Submission::Submission(Device device)
    : context_(device), lock_(submitting), stream_(current_stream(device)) {}

void Submission::use(const Tensor& tensor) const {
  Stream& last_use = storage_of(tensor).last_use;
  order(last_use, stream_);
  last_use = stream_;
}

}  // namespace opweave::cuda
