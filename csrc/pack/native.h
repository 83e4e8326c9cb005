// What the C++ of a pack's `native` op is written against. It stays source-compatible.
//
// Throw a standard exception to fail: std::invalid_argument becomes ValueError, std::out_of_range
// IndexError, std::overflow_error OverflowError, std::bad_alloc MemoryError, and any other
// RuntimeError.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pack/abi.h"

namespace opweave::native {

using Shape = std::vector<int64_t>;
// The axes of two arrays that go together: the last and first so many, or two lists.
using AxisPairs = std::variant<int64_t, std::pair<Shape, Shape>>;

// Becomes Python's.
struct TypeError : std::runtime_error {
  using runtime_error::runtime_error;
};

// A read-only, row-major view of an argument, good until the function returns.
class Array {
 public:
  explicit Array(const abi::Argument& given)
      : dtype_(given.dtype),
        data_(given.data),
        shape_(given.integers, given.integers + given.integer_count) {}

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t ndim() const { return std::ssize(shape_); }
  int64_t size() const { return size_of(shape_); }

  // Throws unless T is the type of its elements.
  template <class T>
  std::span<const T> elements() const {
    if (dtype_of<T>() != dtype_) {
      throw TypeError(std::string("an array of ") + info(dtype_).name + " was read as " +
                      info(dtype_of<T>()).name);
    }
    return {static_cast<const T*>(data_), static_cast<size_t>(size())};
  }

  static int64_t size_of(const Shape& shape) {
    uint64_t size = 1;  // It may wrap before it meets a zero.
    for (int64_t length : shape) size *= length;
    return size;
  }

 private:
  DType dtype_;
  const void* data_;
  Shape shape_;
};

using Arrays = std::vector<Array>;

class Result {
 public:
  Result(abi::Host* host, int64_t output) : host_(host), output_(output) {}

  // Call it once. The elements are row-major, and start as zeros.
  template <class T>
  std::span<T> allocate(const Shape& shape) {
    void* data = nullptr;
    if (host_->size >= sizeof(abi::Host)) host_->output = output_;
    if (!host_->allocate(host_, dtype_of<T>(), shape.data(), std::ssize(shape), &data)) {
      throw std::runtime_error("the result was not allocated");
    }
    return {static_cast<T*>(data), static_cast<size_t>(Array::size_of(shape))};
  }

 private:
  abi::Host* host_;
  int64_t output_;
};

// Those of an op that returns `tuple[Tensor, ...]`.
class Results {
 public:
  explicit Results(abi::Host* host) : host_(host) {}

  // Adds one, as `Result::allocate` makes it.
  template <class T>
  std::span<T> append(const Shape& shape) {
    return Result(host_, count_++).allocate<T>(shape);
  }

 private:
  abi::Host* host_;
  int64_t count_ = 0;
};

// Calls `body<T>()` for that one of the types whose dtype is `dtype`.
template <class... Types, class Body>
void dispatch(DType dtype, Body&& body) {
  if (!((dtype == dtype_of<Types>() && (body.template operator()<Types>(), true)) || ...)) {
    throw TypeError(std::string("the native function has no code for ") + info(dtype).name);
  }
}

}  // namespace opweave::native
