#include "python/tensor/operators.h"

#include "python/calls/refusals.h"

namespace opweave::python {
namespace {

BinaryOp comparisons[Py_GE + 1];

[[noreturn]] void refuse_operand(PyObject* object) {
  refuse_type("the operand", kExpected<Operand>, object);
}

// A list, tuple or the like, for which Python would take `*` to repeat it and `+` to join it.
bool only_repeats(PyObject* object) {
  const PySequenceMethods* sequence = Py_TYPE(object)->tp_as_sequence;
  const PyNumberMethods* number = Py_TYPE(object)->tp_as_number;
  return sequence && sequence->sq_repeat && !(number && (number->nb_add || number->nb_multiply));
}

bool is_count(PyObject* object) {
  const Tensor* tensor = as_tensor(object);
  return tensor && tensor->ndim() == 0 && kind_of(tensor->dtype()) == Kind::integer;
}

PyObject* apply_to_operands(BinaryOp op, PyObject* left, PyObject* right) {
  return guarded(nullptr, [&] {
    if (PyObject* element = apply_to_elements(*op.definition, left, right, false)) return element;
    py::detail::make_caster<Operand> x, y;
    if (!x.load(left, false) || !y.load(right, false)) return Py_NewRef(Py_NotImplemented);
    return wrap(op.function(x, y, nullptr));
  });
}

bool holds_elements(py::handle object) {
  return is_sequence(object) || py::hasattr(object, "__array__") ||
         py::hasattr(object, "__dlpack__");
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  const BinaryOp op = comparisons[relation];
  PyObject* result =
      op.function ? apply_to_operands(op, self, other) : Py_NewRef(Py_NotImplemented);
  if (result != Py_NotImplemented || (relation != Py_EQ && relation != Py_NE)) return result;
  Py_DECREF(result);

  // Python's last resort, comparing identities, would pass for an answer about the elements.
  return guarded(nullptr, [&] {
    if (!holds_elements(other)) return Py_NewRef(Py_NotImplemented);
    const richcmpfunc reflected = as_tensor(other) ? nullptr : Py_TYPE(other)->tp_richcompare;
    if (reflected == nullptr) refuse_operand(other);
    py::object answer = own(reflected(other, self, relation));
    if (answer.is(py::handle(Py_NotImplemented))) refuse_operand(other);
    return answer.release().ptr();
  });
}

}  // namespace

PyObject* apply_binary(BinaryOp op, PyObject* left, PyObject* right) {
  PyObject* result = apply_to_operands(op, left, right);
  if (result != Py_NotImplemented) return result;
  Py_DECREF(result);

  return guarded(nullptr, [&] {
    if (only_repeats(right)) refuse_operand(right);
    // `[0] * count` repeats the list, as with NumPy's integer scalars.
    if (only_repeats(left) && !is_count(right)) refuse_operand(left);
    return Py_NewRef(Py_NotImplemented);
  });
}

PyObject* apply_in_place(BinaryOp op, PyObject* self, PyObject* other) {
  return guarded(nullptr, [&] {
    if (PyObject* element = apply_to_elements(*op.definition, self, other, true)) return element;
    py::detail::make_caster<Operand> y;
    if (!y.load(other, false)) refuse_operand(other);
    op.function(unwrap(self), y, &unwrap(self));
    return Py_NewRef(self);
  });
}

PyType_Slot comparison_slot(std::initializer_list<std::pair<int, BinaryOp>> ops) {
  for (const auto& [relation, op] : ops) comparisons[relation] = op;
  return slot(Py_tp_richcompare, compare);
}

}  // namespace opweave::python
