// Plain values, not yet set, whose number is known only at run time. It allocates only past N of
// them, so small ops never do.
#pragma once

#include <cstddef>
#include <type_traits>

namespace opweave {

// Sizes for N, which few formulas pass. They are not limits.
inline constexpr int kFewInputs = 12;
inline constexpr int kFewOutputs = 8;
inline constexpr int kFewSlots = kFewOutputs + kFewInputs;
inline constexpr int kFewAttributes = 16;
inline constexpr int kFewStepValues = 32;
inline constexpr int kFewVariables = 48;  // Each takes room on a stack that may have only 32 KiB.

template <class T, size_t N>
class SmallArray {
  static_assert(std::is_trivial_v<T>);

 public:
  explicit SmallArray(size_t count) : data_(inline_) {
    if (count > N) [[unlikely]] {
      data_ = new T[count];
    }
  }
  SmallArray(const SmallArray&) = delete;
  SmallArray& operator=(const SmallArray&) = delete;
  ~SmallArray() {
    if (data_ != inline_) [[unlikely]] {
      delete[] data_;
    }
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_;
  T inline_[N];
};

}  // namespace opweave
