// A call's arguments, read as an op's record in a table describes them.
#pragma once

#include <forward_list>
#include <memory_resource>
#include <variant>

#include "pack/abi.h"
#include "python/calls/binding.h"

namespace opweave::python {

// The first stands for None and for any `object`. Numbers of every type are Scalars, and so are a
// seed's bits as int64 and a formula's word as its place among the choices.
using Given = std::variant<std::monostate, Operand, Scalar, Shape, Axes, DType, Device, Tensors,
                           AxisPairs, std::string_view>;

class TableArguments {
 public:
  // `arguments` has each parameter, and then `out`.
  TableArguments(const abi::Op& op, const Arguments& arguments);

  // Null if that argument is something else.
  template <class T>
  const T* get(int index) const {
    return std::get_if<T>(&values_[index]);
  }

  const Tensor* const* outs() const { return outs_.begin(); }

  // For lists that last as long as the call. A small call gets it all from the stack.
  std::pmr::memory_resource* memory() const { return &memory_; }

  // Checks the dtypes of a call that no kernel serves. Returns the operands' promoted one, if any.
  std::optional<DType> check_dtypes(const OpDefinition& definition) const;

  // A new reference to what the call returns: the caller's `out`s, or arrays of the kind it gave.
  PyObject* wrap_results(std::span<Tensor> results) const;

 private:
  void add(int index);
  void add_array(int index);
  void add_list(int index);
  void add_word(int index);
  void add_seed(int index);
  template <class T, class Held = T>
  void add_as(int index);
  void add_outs();
  PyObject* out_object(int output) const;
  const Tensor* tensor_from(py::handle object, bool may_copy);

  const abi::Op& op_;
  const Arguments& arguments_;
  alignas(std::max_align_t) std::byte room_[2048];
  mutable std::pmr::monotonic_buffer_resource memory_{room_, sizeof room_,
                                                      std::pmr::new_delete_resource()};
  std::pmr::vector<Given> values_{&memory_};
  SmallVector<const Tensor*, kFewOutputs> outs_;
  std::forward_list<Tensor> imported_;
  bool has_tensor_ = false;
  bool has_numpy_ = false;
};

inline bool is_input(abi::Type type) {
  return type == abi::Type::operand || type == abi::Type::fixed || type == abi::Type::per_row;
}

inline bool is_number(abi::Type type) {
  using enum abi::Type;
  return type == float_ || type == int_ || type == bool_ || type == scalar;
}

inline bool is_attribute(abi::Type type) {
  return is_number(type) || type == abi::Type::literal || type == abi::Type::seed;
}

// An axis or a seed is not counted, since its own type holds None.
bool is_optional(const abi::Parameter& parameter);

}  // namespace opweave::python
