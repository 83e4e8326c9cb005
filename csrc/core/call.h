// The arguments of a formula op, as its generated function passes them on.
#pragma once

#include "core/arguments.h"
#include "core/job.h"

namespace opweave {

// What a formula reads element by element, or row by row.
struct Source {
  struct Fixed {
    DType dtype;
    const char* name;  // Of the parameter.
  };

  Source(const Operand& given) : operand(&given) {}
  Source(const std::optional<Operand>& given) : operand(given ? &*given : nullptr) {}
  template <class Given>
  Source(const Given& given, DType dtype, const char* name) : Source(given) {
    fixed = Fixed{dtype, name};
  }

  const Tensor* tensor() const { return operand ? operand->tensor() : nullptr; }

  const Operand* operand;      // Null if it is optional and absent.
  std::optional<Fixed> fixed;  // None if it promotes with the others.
};

struct Attribute {
  Scalar value;
  std::optional<DType> dtype = std::nullopt;  // By default, the dtype that the op computes in.
};

// A span that can also be written in braces, where it lasts until the end of the statement.
template <class T>
struct Items : std::span<const T> {
  Items(std::span<const T> items) : std::span<const T>(items) {}
  Items(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

// Takes a gradient's outputs, some of which are summed over the axes that broadcast an argument.
class GradientSink {
 public:
  virtual bool wants(int output) const = 0;
  // If so, the output is not rounded to a half before that.
  virtual bool sums(int output, const Shape& shape) const = 0;
  // `job` has no outputs. If this runs it, the call has no results.
  virtual bool run_in_slabs(const Job& job, AxisSet axes, Device device) = 0;

 protected:
  ~GradientSink() = default;
};

struct FormulaCall {
  Items<Source> sources = std::span<const Source>();
  Items<Attribute> attributes = std::span<const Attribute>();
  const Shape* shape = nullptr;  // It broadcasts with the sources.
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
  const Axes& axes = -1;  // A copy would make the whole struct slow to clear.
  bool keepdims = false;
  bool include_initial = false;
  bool may_spoil_outs = false;   // The caller will not read them if the call fails.
  const Tensor* const* outs;     // One for each output: null, or where the caller wants it.
  GradientSink* sink = nullptr;  // For the last kernel of a gradient.

  const Source& source(int index) const { return sources.begin()[index]; }
  int source_count() const { return static_cast<int>(sources.size()); }
};

}  // namespace opweave
