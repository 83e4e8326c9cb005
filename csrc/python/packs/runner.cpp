#include "python/packs/runner.h"

#include "core/formula.h"
#include "python/packs/formula_outlines.h"
#include "python/packs/table_arguments.h"
#include "runner/native_call.h"

namespace opweave::python {
namespace {

using abi::Type;

class Runner {
 public:
  Runner(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources,
         py::object body)
      : op_(op), callee_(op, cuda_layout, sources), body_(std::move(body)) {
    for (int i = 0; i < op.parameter_count; ++i) names_.push_back(op.parameters[i].name);
    names_.push_back("out");
  }

  const runner::Callee& callee() const { return callee_; }

  PyObject* call(PyObject* const* objects, Py_ssize_t count) const {
    return with_arguments(objects, count,
                          [&](const TableArguments& given, const Arguments& arguments) {
                            if (op_.form != abi::Form::formula)
                              return run_function(given, arguments);
                            const runner::BoundFormula bound(callee_, given.values(), given.outs());
                            Outputs results;
                            run_formula(callee_.definition(), bound.call(), results);
                            return given.wrap_results(results.all());
                          });
  }

  template <class Use>
  PyObject* with_arguments(PyObject* const* objects, Py_ssize_t count, const Use& use) const {
    return guarded(op_.name, [&] {
      const Parameters parameters{names_, 0, op_.parameter_count + 1};
      SmallVector<PyObject*, kFewInputs> values;
      for (size_t i = 0; i < names_.size(); ++i) values.push_back(nullptr);
      const Arguments arguments(parameters, values.begin(), objects, count, nullptr);
      if (count < op_.parameter_count) arguments.refuse(count, "given");
      return use(TableArguments(op_, arguments), arguments);
    });
  }

 private:
  PyObject* run_function(const TableArguments& given, const Arguments& arguments) const {
    callee_.check_dtypes(given.values());
    const py::object returned = call_body(given.values(), arguments);
    Tensors results = op_.native ? runner::call_native(callee_, given.values()) : tensors(returned);
    // A native op's body is its shape rule, which gives None or a check of the results.
    if (op_.native && !returned.is_none()) returned(own(wrap_all(Tensors(results))));
    if (!op_.returns_list) deliver_each(results, given.outs());
    return given.wrap_results(results);
  }

  py::object call_body(runner::Values given, const Arguments& arguments) const {
    py::list objects;
    for (int i = 0; i < op_.parameter_count; ++i) {
      const Tensor* tensor = given.get<Operand>(i) ? given.get<Operand>(i)->tensor() : nullptr;
      if (const Tensors* list = given.get<Tensors>(i)) {
        objects.append(own(wrap_all(Tensors(*list))));
      } else if (op_.parameters[i].type == Type::seed) {
        objects.append(to_python(*given.get<Scalar>(i)));
      } else {
        objects.append(tensor ? own(wrap(Tensor(*tensor))) : own(Py_NewRef(arguments[i])));
      }
    }
    return body_(*objects);
  }

  Tensors tensors(const py::object& returned) const {
    const bool is_tuple = op_.output_count > 1 || op_.returns_list;
    Tensors results;
    for (py::handle result : is_tuple ? py::tuple(returned) : py::tuple(py::make_tuple(returned))) {
      py::detail::make_caster<Tensor> tensor;
      if (!tensor.load(result, false)) fail(Error::Kind::type, "a call gave ", type_name(result));
      results.push_back(tensor);
    }
    return results;
  }

  const abi::Op& op_;
  const runner::Callee callee_;
  const py::object body_;
  std::vector<const char*> names_;
};

const Runner& runner_in(PyObject* capsule) {
  return *static_cast<const Runner*>(PyCapsule_GetPointer(capsule, nullptr));
}

PyObject* run(PyObject* capsule, PyObject* const* objects, Py_ssize_t count) {
  return runner_in(capsule).call(objects, count);
}

}  // namespace

std::vector<const runner::Callee*> callees_of(const py::tuple& runners) {
  std::vector<const runner::Callee*> callees;
  for (py::handle each : runners) {
    callees.push_back(&runner_in(PyCFunction_GET_SELF(each.ptr())).callee());
  }
  return callees;
}

py::object with_values(py::handle runner, const py::sequence& arguments,
                       const std::function<py::object(runner::Values)>& use) {
  const py::tuple objects(arguments);
  const auto read = [&](const TableArguments& given, const Arguments&) {
    return use(given.values()).release().ptr();
  };
  return own(runner_in(PyCFunction_GET_SELF(runner.ptr()))
                 .with_arguments(PySequence_Fast_ITEMS(objects.ptr()), objects.size(), read));
}

py::object outline_formula(py::handle runner, const py::tuple& arguments, const py::tuple& shapes,
                           const py::function& broadcast) {
  const runner::Callee& callee = runner_in(PyCFunction_GET_SELF(runner.ptr())).callee();
  return with_values(runner, arguments, [&](runner::Values given) {
    const std::vector<const Tensor*> outs(callee.op().output_count);
    const runner::BoundFormula bound(callee, given, outs.data());
    return formula_outlines(callee.op(), callee.definition(), bound.call(), shapes, broadcast);
  });
}

py::object make_runner(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources,
                       py::object body) {
  static PyMethodDef method{"run", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run)),
                            METH_FASTCALL, nullptr};
  // Never freed, as its Callee must not be.
  const py::capsule runner(new Runner(op, cuda_layout, sources, std::move(body)));
  return own(PyCFunction_New(&method, runner.ptr()));
}

}  // namespace opweave::python
