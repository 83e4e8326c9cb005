// Moves runs of bytes whose size is known before the loop. Nothing need be aligned.
#pragma once

#include <cstdint>
#include <cstring>

namespace opweave::cpu {

// Steps through memory, from one run to the next.
struct Cursor {
  char* address;
  int64_t stride;

  char* operator[](int64_t step) const { return address + step * stride; }
  Cursor from(int64_t step) const { return {(*this)[step], stride}; }
};

template <int size>
struct FixedRun {
  void copy(char* to, const char* from) const { std::memcpy(to, from, size); }
};

// More than `half` bytes and at most twice that, as two moves that may overlap.
template <int half>
struct ShortRun {
  int64_t bytes;
  void copy(char* to, const char* from) const {
    std::memcpy(to, from, half);
    std::memcpy(to + bytes - half, from + bytes - half, half);
  }
};

struct LongRun {
  int64_t bytes;
  void copy(char* to, const char* from) const { std::memcpy(to, from, bytes); }
};

// Calls `function` with the FixedRun of an element of this size.
template <class Function>
auto with_element_run(int64_t bytes, const Function& function) {
  if (bytes == 1) return function(FixedRun<1>{});
  if (bytes == 2) return function(FixedRun<2>{});
  if (bytes == 4) return function(FixedRun<4>{});
  if (bytes == 8) return function(FixedRun<8>{});
  return function(FixedRun<16>{});
}

template <class Function>
auto with_run(int64_t bytes, const Function& function) {
  if (bytes <= 16 && (bytes & (bytes - 1)) == 0) return with_element_run(bytes, function);
  if (bytes < 4) return function(ShortRun<2>{bytes});
  if (bytes < 8) return function(ShortRun<4>{bytes});
  if (bytes < 16) return function(ShortRun<8>{bytes});
  if (bytes <= 32) return function(ShortRun<16>{bytes});
  if (bytes <= 64) return function(ShortRun<32>{bytes});
  return function(LongRun{bytes});
}

template <class Run>
void copy_runs(Run run, Cursor to, Cursor from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) run.copy(to[i], from[i]);
}

template <int size>
void copy_runs(FixedRun<size> run, Cursor to, Cursor from, int64_t count) {
  if (to.stride == size && from.stride == size) {
    std::memcpy(to.address, from.address, count * size);
  } else if (to.stride == size && from.stride == 0) {
    char value[size];  // The stores cannot change a local, so the loop is vectorised.
    run.copy(value, from.address);
    for (int64_t i = 0; i < count; ++i) run.copy(to.address + i * size, value);
  } else {
    copy_runs<FixedRun<size>>(run, to, from, count);
  }
}

}  // namespace opweave::cpu
