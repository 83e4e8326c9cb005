// The seed of a call, and the generator that gives one to a call that has none.
#pragma once

#include <optional>

#include "math/types.h"

namespace opweave {

// Restarts the generator. Without a seed, it starts from the system's entropy, as it first does.
void seed_generator(std::optional<uint64_t> seed);

// Safe in any thread. A forked child goes on with other seeds than its parent and its siblings.
uint64_t next_seed();

class Seed {
 public:
  Seed() = default;
  Seed(std::nullopt_t) : value_(next_seed()) {}
  template <Integer T>
  Seed(T value) : value_(static_cast<uint64_t>(value)) {}

  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0;
};

}  // namespace opweave
