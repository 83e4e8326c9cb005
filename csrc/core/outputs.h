// An op's outputs, and the `out` tensors that a caller offers for them.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "core/small_array.h"
#include "core/tensor.h"

namespace opweave {

// A list of tensors that allocates only past a few of them, so small ops never do.
class Outputs {
 public:
  Outputs() {}
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  ~Outputs() { release(); }

  // Takes a function, so that the tensor is made in place.
  template <class Make>
  void add(const Make& make) {
    if (count_ == capacity_) [[unlikely]] {
      grow();
    }
    new (&tensors_[count_]) Tensor(make());
    ++count_;
  }

  Tensor& operator[](int index) { return tensors_[index]; }
  std::span<Tensor> all() { return {tensors_, count_}; }

 private:
  void grow();

  void release() {
    std::destroy_n(tensors_, count_);
    if (tensors_ != inline_) std::allocator<Tensor>().deallocate(tensors_, capacity_);
  }

  union {
    Tensor inline_[kFewOutputs];
  };
  Tensor* tensors_ = inline_;
  uint32_t count_ = 0;
  uint32_t capacity_ = kFewOutputs;
};

// Where a `dtype` argument fixes the result's dtype, `out` must have exactly that one.
void check_out(const Tensor& out, const Shape& shape, DType dtype, bool exact_dtype);

// Throws if two of them may share an element. Any may be null.
void check_distinct(std::span<const Tensor* const> outs);

// Replaces each result that has an `out` with that, after copying it there.
// If it throws, none has been written.
void deliver_each(std::span<Tensor> results, const Tensor* const* outs);

inline Tensor deliver(Tensor result, const Tensor* out) {
  if (out) deliver_each({&result, 1}, &out);
  return result;
}

template <size_t count>
std::array<Tensor, count> deliver(std::array<Tensor, count> results,
                                  std::array<const Tensor*, count> outs) {
  deliver_each(results, outs.data());
  return results;
}

}  // namespace opweave
