// A call's arguments, read as an op's record in a table describes them.
#pragma once

#include <forward_list>
#include <memory_resource>

#include "python/calls/binding.h"
#include "runner/values.h"

namespace opweave::python {

class TableArguments {
 public:
  // `arguments` has each parameter, and then `out`.
  TableArguments(const abi::Op& op, const Arguments& arguments);

  runner::Values values() const { return values_; }
  const Tensor* const* outs() const { return outs_.begin(); }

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
  // A small call gets its list from the stack.
  alignas(std::max_align_t) std::byte room_[2048];
  std::pmr::monotonic_buffer_resource memory_{room_, sizeof room_, std::pmr::new_delete_resource()};
  std::pmr::vector<runner::Given> values_{&memory_};
  SmallVector<const Tensor*, kFewOutputs> outs_;
  std::forward_list<Tensor> imported_;
  bool has_tensor_ = false;
  bool has_numpy_ = false;
};

}  // namespace opweave::python
