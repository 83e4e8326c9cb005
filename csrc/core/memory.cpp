#include "core/memory.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "core/error.h"
#include "core/memory_limits.h"

namespace opweave {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostCachedBlocks = 256;
constexpr size_t kLargestDefaultCap = size_t{1} << 30;
constexpr size_t kGrowthBetweenChecks = size_t{8} << 20;  // Of the limits, which can change.
constexpr size_t kWorthSweeping = size_t{32} << 20;
constexpr std::chrono::seconds kSweepPeriod{1};

size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// Eight sizes per doubling, so that similar tensors share blocks.
size_t block_size(size_t bytes) {
  return round_up(bytes, std::max(std::bit_floor(bytes) / 8, kCacheLine));
}

struct Block {
  char* data;
  size_t bytes;
  bool is_idle = false;  // It was already in the cache at the last sweep.

  bool is_mapped() const { return bytes >= kHugePage; }
};

char* request(size_t bytes) {
  if (bytes < kHugePage) return static_cast<char*>(std::aligned_alloc(kCacheLine, bytes));

  // Only aligned ranges get huge pages, so map one more and trim both ends.
  void* mapped =
      mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t head = round_up(address, kHugePage) - address;
  char* data = static_cast<char*>(mapped) + head;
  if (head != 0) munmap(mapped, head);
  munmap(data + bytes, kHugePage - head);
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

void give_back(Block block) {
  if (block.is_mapped()) {
    munmap(block.data, block.bytes);
  } else {
    std::free(block.data);
  }
}

std::optional<size_t> chosen_cap() {
  const char* setting = std::getenv("OPWEAVE_CACHE_MB");
  if (setting == nullptr || *setting == '\0') return std::nullopt;
  const std::string_view text = setting;
  uint32_t megabytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), megabytes);
  if (error != std::errc() || *end != '\0') {
    fail(Error::Kind::value, "OPWEAVE_CACHE_MB must be a whole number, not '", text, "'");
  }
  return size_t{megabytes} << 20;
}

class BlockCache {
 public:
  // Never destroyed: tensors may outlive static destructors.
  static BlockCache& instance() {
    static BlockCache* const cache = new BlockCache();
    return *cache;
  }

  Block take(size_t bytes) {
    if (char* data = take_cached(bytes)) return {data, bytes};
    if (char* data = request(bytes)) return {data, bytes};
    clear();
    return {request(bytes), bytes};
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    shrink_to(0, 0);
  }

  void put(Block block) {
    std::unique_lock lock(mutex_);
    if (cached_ + block.bytes > checked_up_to_) update_cap(block.bytes);
    if (block.bytes > cap_) {
      lock.unlock();
      return give_back(block);
    }
    shrink_to(cap_ - block.bytes, kMostCachedBlocks);
    if (blocks_.size() == kMostCachedBlocks) evict(cheapest_to_replace());
    blocks_.push_back({block.data, block.bytes});
    cached_ += block.bytes;
    if (cached_ >= kWorthSweeping && !sweeper_.joinable()) start_sweeper();
  }

  CacheState state() {
    const std::lock_guard lock(mutex_);
    update_cap(0);
    return {static_cast<int64_t>(cached_), static_cast<int64_t>(cap_)};
  }

 private:
  using Place = std::vector<Block>::const_iterator;

  BlockCache() {
    blocks_.reserve(kMostCachedBlocks);
    update_cap(0);
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().prepare_to_fork(); }, unlock, unlock);
  }

  // `arriving` bytes are about to be cached. With no memory even to read the limits, nothing is.
  void update_cap(size_t arriving) {
    try {
      cap_ = chosen_cap_ ? *chosen_cap_
                         : std::min(usable_memory(cached_ + arriving) / 8, kLargestDefaultCap);
    } catch (const std::bad_alloc&) {
      cap_ = 0;
    }
    shrink_to(cap_, kMostCachedBlocks);
    checked_up_to_ = cached_ + arriving + kGrowthBetweenChecks;
  }

  // A thread, because a process that has finished with opweave makes no further call to it.
  void start_sweeper() {
    try {
      sweeper_ = std::thread([this] { sweep_until_empty(); });
    } catch (const std::exception&) {
      shrink_to(0, 0);
    }
  }

  void sweep_until_empty() {
    std::unique_lock lock(mutex_);
    const auto is_dismissed = [&] { return sweeper_.get_id() != std::this_thread::get_id(); };
    while (!dismissal_.wait_for(lock, kSweepPeriod, is_dismissed)) {
      shrink_to(cached_, blocks_.size() - std::ranges::count(blocks_, true, &Block::is_idle));
      if (blocks_.empty()) return sweeper_.detach();
      for (Block& block : blocks_) block.is_idle = true;
    }
  }

  // Leaves the lock held, so that the child never inherits it from a thread that is gone. The
  // blocks go too: after a fork, each of their pages would be copied at its next use.
  void prepare_to_fork() {
    mutex_.lock();
    while (sweeper_.joinable()) {
      std::thread dismissed = std::move(sweeper_);
      mutex_.unlock();
      dismissal_.notify_all();
      dismissed.join();
      mutex_.lock();
    }
    shrink_to(0, 0);
  }

  char* take_cached(size_t bytes) {
    const std::lock_guard lock(mutex_);
    // The newest is the likeliest to be in the processor's cache.
    const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(),
                                    [&](Block block) { return block.bytes == bytes; });
    if (found == blocks_.rend()) {
      checked_up_to_ = std::min(checked_up_to_, cached_ + kGrowthBetweenChecks);
      return nullptr;
    }
    char* data = found->data;
    blocks_.erase(std::next(found).base());
    cached_ -= bytes;
    return data;
  }

  void shrink_to(size_t bytes, size_t count) {
    while (cached_ > bytes || blocks_.size() > count) evict(blocks_.begin());
  }

  // The heap reuses a small block itself, where a mapped one would come back as fresh pages.
  Place cheapest_to_replace() const {
    const auto small = std::ranges::find_if_not(blocks_, &Block::is_mapped);
    return small != blocks_.end() ? small : blocks_.begin();
  }

  void evict(Place block) {
    cached_ -= block->bytes;
    give_back(*block);
    blocks_.erase(block);
  }

  const std::optional<size_t> chosen_cap_ = chosen_cap();
  std::mutex mutex_;
  std::vector<Block> blocks_;  // Oldest first.
  size_t cached_ = 0;
  size_t cap_ = 0;
  size_t checked_up_to_ = 0;  // Until the cache outgrows this, the limits are not read again.
  std::thread sweeper_;
  std::condition_variable dismissal_;
};

// Shares one heap allocation with its reference count.
struct TinyStorage : Storage {
  TinyStorage() {}  // Leaves the bytes unset.
  alignas(16) char bytes[256];
};

struct CachedStorage : Storage {
  explicit CachedStorage(int64_t bytes) : block(BlockCache::instance().take(block_size(bytes))) {
    if (block.data == nullptr) fail(Error::Kind::memory, "cannot allocate ", bytes, " bytes");
  }
  ~CachedStorage() override { BlockCache::instance().put(block); }

  Block block;
};

}  // namespace

Allocation allocate_host(int64_t bytes) {
  if (bytes <= static_cast<int64_t>(sizeof(TinyStorage::bytes))) {
    auto storage = std::make_shared<TinyStorage>();
    char* data = storage->bytes;
    return {std::move(storage), data};
  }
  auto storage = std::make_shared<CachedStorage>(bytes);
  char* data = storage->block.data;
  return {std::move(storage), data};
}

bool is_host_block(const Storage* storage) { return dynamic_cast<const CachedStorage*>(storage); }

CacheState cache_state() { return BlockCache::instance().state(); }

void free_cached_memory() { BlockCache::instance().clear(); }

}  // namespace opweave
