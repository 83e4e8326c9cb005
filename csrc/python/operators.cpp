#include "python/operators.h"

namespace opweave::python {
namespace {

BinaryOp* comparisons[Py_GE + 1];

[[noreturn]] void refuse_operand(PyObject* object) {
  fail(Error::Kind::type, "the operand must be ", kExpected<Operand>, ", not ", type_name(object));
}

bool holds_elements(py::handle object) {
  return is_sequence(object) || py::hasattr(object, "__array__") ||
         py::hasattr(object, "__dlpack__");
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  BinaryOp* op = comparisons[relation];
  PyObject* result = op ? apply_binary(op, self, other) : Py_NewRef(Py_NotImplemented);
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

PyObject* apply_binary(BinaryOp* op, PyObject* left, PyObject* right) {
  return guarded(nullptr, [&] {
    py::detail::make_caster<Operand> x, y;
    if (!x.load(left, false) || !y.load(right, false)) return Py_NewRef(Py_NotImplemented);
    return wrap(op(x, y, nullptr));
  });
}

PyObject* apply_in_place(BinaryOp* op, PyObject* self, PyObject* other) {
  return guarded(nullptr, [&] {
    py::detail::make_caster<Operand> y;
    if (!y.load(other, false)) refuse_operand(other);
    op(unwrap(self), y, &unwrap(self));
    return Py_NewRef(self);
  });
}

PyType_Slot comparison_slot(std::initializer_list<std::pair<int, BinaryOp*>> ops) {
  for (const auto& [relation, op] : ops) comparisons[relation] = op;
  return slot(Py_tp_richcompare, compare);
}

}  // namespace opweave::python
