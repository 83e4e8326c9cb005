// The slots through which Python's operators reach the ops that claim them.
#pragma once

#include "python/calls/casters.h"
#include "python/calls/errors.h"
#include "python/tensor/elements.h"

namespace opweave::python {

using BinaryFunction = Tensor(const Operand&, const Operand&, const Tensor* out);

struct BinaryOp {
  BinaryFunction* function;
  const OpDefinition* definition;
};

// Returns NotImplemented unless both are operands, so that the other type gets its turn.
PyObject* apply_binary(BinaryOp op, PyObject* left, PyObject* right);

// Never returns NotImplemented, after which Python would rebind the name and leave the tensor be.
PyObject* apply_in_place(BinaryOp op, PyObject* self, PyObject* other);

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

template <auto op>
PyType_Slot unary_slot(int id) {
  return slot(
      id, +[](PyObject* self) {
        return guarded(nullptr, [&] { return wrap(op(unwrap(self), nullptr)); });
      });
}

template <auto apply, BinaryFunction* function, const OpDefinition& definition>
PyType_Slot slot_of_two(int id) {
  static constexpr BinaryOp op{function, &definition};
  const binaryfunc plain = [](PyObject* left, PyObject* right) { return apply(op, left, right); };
  const ternaryfunc power = [](PyObject* left, PyObject* right, PyObject* modulus) {
    return modulus == Py_None ? apply(op, left, right) : Py_NewRef(Py_NotImplemented);
  };
  return id == Py_nb_power || id == Py_nb_inplace_power ? slot(id, power) : slot(id, plain);
}

template <BinaryFunction* function, const OpDefinition& definition>
PyType_Slot binary_slot(int id) {
  return slot_of_two<apply_binary, function, definition>(id);
}

template <BinaryFunction* function, const OpDefinition& definition>
PyType_Slot in_place_slot(int id) {
  return slot_of_two<apply_in_place, function, definition>(id);
}

// Takes the op for each of Py_LT to Py_GE that has one.
PyType_Slot comparison_slot(std::initializer_list<std::pair<int, BinaryOp>> ops);

}  // namespace opweave::python
