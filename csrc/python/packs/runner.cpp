#include "python/packs/runner.h"

#include "core/formula.h"
#include "ops/limit.h"
#include "python/packs/formula_outlines.h"
#include "python/packs/native_call.h"

namespace opweave::python {
namespace {

using abi::Type;

std::optional<DType> attribute_dtype(Type type) {
  if (type == Type::scalar) return std::nullopt;
  return type == Type::float_ ? DType::float64 : type == Type::bool_ ? DType::bool_ : DType::int64;
}

// Points each source that promotes, after the first, at its Limit.
void convert_limits(std::span<Source> sources, std::forward_list<Limit>& limits) {
  std::vector<Operand> operands;
  for (const Source& source : sources) {
    if (!source.fixed) operands.push_back(source.operand ? *source.operand : Operand(false));
  }
  if (operands.empty()) return;
  const std::optional<DType> dtype = limit_dtype(operands);
  bool is_first = true;
  for (Source& source : sources) {
    if (source.fixed || std::exchange(is_first, false) || !source.operand) continue;
    source.operand = &**limits.emplace_front(*source.operand, dtype);
  }
}

class Runner {
 public:
  Runner(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources,
         py::object body)
      : op_(op),
        cuda_source_(op.cuda_source ? sources + op.cuda_source : ""),
        definition_{op.name,     op.dtypes,   {}, op.kernel_count, cuda_source_.c_str(),
                    op.is_exact, &cuda_layout},
        body_(std::move(body)) {
    // An instruction set that the pack does not know of runs the kernels of its best one.
    for (int isa = 0; op.isa_count > 0 && isa < std::ssize(definition_.kernels); ++isa)
      definition_.kernels[isa] = op.kernels[std::min(isa, op.isa_count - 1)];
    for (int i = 0; i < op.parameter_count; ++i) {
      const abi::Parameter& parameter = op.parameters[i];
      const std::string_view name = names_.emplace_back(parameter.name);
      if (name == "keepdims") keepdims_ = i;
      if (name == "include_initial" && op.takes_initial) include_initial_ = i;
      if (is_optional(parameter) && (is_input(parameter.type) || is_number(parameter.type))) {
        flagged_.push_back(i);
      }
    }
    names_.push_back("out");
  }

  PyObject* call(PyObject* const* objects, Py_ssize_t count, GradientSink* sink = nullptr) const {
    return with_arguments(
        objects, count, [&](const TableArguments& given, const Arguments& arguments) {
          if (op_.form != abi::Form::formula) return run_function(given, arguments);
          return with_formula_call(given, sink, [&](const FormulaCall& call) {
            Outputs results;
            run_formula(definition_, call, results);
            return results.all().empty() ? Py_NewRef(Py_None) : given.wrap_results(results.all());
          });
        });
  }

  PyObject* outlines(const py::tuple& objects, const py::tuple& shapes,
                     const py::function& broadcast) const {
    return with_arguments(
        PySequence_Fast_ITEMS(objects.ptr()), objects.size(),
        [&](const TableArguments& given, const Arguments&) {
          return with_formula_call(given, nullptr, [&](const FormulaCall& call) {
            return formula_outlines(op_, definition_, call, shapes, broadcast).release().ptr();
          });
        });
  }

 private:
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

  template <class Use>
  PyObject* with_formula_call(const TableArguments& given, GradientSink* sink,
                              const Use& use) const {
    std::pmr::vector<Source> sources(given.memory());
    std::pmr::vector<Attribute> attributes(given.memory());
    sources.reserve(op_.parameter_count);
    Axes axes = -1;
    FormulaCall call{.axes = axes, .outs = given.outs(), .sink = sink};
    for (int i = 0; i < op_.parameter_count; ++i) {
      const abi::Parameter& parameter = op_.parameters[i];
      if (is_input(parameter.type)) {
        Source& source = sources.emplace_back(std::optional<Operand>());
        source.operand = given.get<Operand>(i);
        if (parameter.has_dtype) source.fixed = Source::Fixed{parameter.dtype, parameter.name};
      } else if (is_attribute(parameter.type)) {
        const Scalar number = given.get<Scalar>(i) ? *given.get<Scalar>(i) : Scalar(0);
        if (i == include_initial_) call.include_initial = number.as<bool>();
        if (i == keepdims_) {
          call.keepdims = number.as<bool>();
        } else {
          attributes.push_back({number, attribute_dtype(parameter.type)});
        }
      } else if (const Axes* listed = given.get<Axes>(i)) {
        axes = *listed;
      } else if (const Shape* shape = given.get<Shape>(i)) {
        call.shape = shape;
      } else if (const DType* dtype = given.get<DType>(i)) {
        call.dtype = *dtype;
      } else if (const Device* device = given.get<Device>(i)) {
        call.device = *device;
      }
    }
    for (int i : flagged_) attributes.push_back({!given.get<std::monostate>(i), DType::bool_});
    std::forward_list<Limit> limits;
    if (op_.has_limits) convert_limits(sources, limits);
    call.sources = std::span<const Source>(sources);
    call.attributes = std::span<const Attribute>(attributes);
    return use(call);
  }

  PyObject* run_function(const TableArguments& given, const Arguments& arguments) const {
    Tensors results =
        op_.native ? call_native(op_, definition_, given) : call_body(given, arguments);
    if (!op_.returns_list) deliver_each(results, given.outs());
    return given.wrap_results(results);
  }

  Tensors call_body(const TableArguments& given, const Arguments& arguments) const {
    given.check_dtypes(definition_);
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
    const py::object returned = body_(*objects);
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
  const std::string cuda_source_;
  OpDefinition definition_;
  const py::object body_;
  std::vector<const char*> names_;
  std::vector<int> flagged_;  // Parameters for which the kernel is told whether they were given.
  int keepdims_ = -1;
  int include_initial_ = -1;
};

const Runner& runner_in(PyObject* capsule) {
  return *static_cast<const Runner*>(PyCapsule_GetPointer(capsule, nullptr));
}

PyObject* run(PyObject* capsule, PyObject* const* objects, Py_ssize_t count) {
  return runner_in(capsule).call(objects, count);
}

}  // namespace

py::object run_gradient(py::handle runner, const py::list& inputs, GradientSink& sink) {
  const Runner& kernel = runner_in(PyCFunction_GET_SELF(runner.ptr()));
  return own(kernel.call(PySequence_Fast_ITEMS(inputs.ptr()), inputs.size(), &sink));
}

py::object outline_formula(py::handle runner, const py::tuple& arguments, const py::tuple& shapes,
                           const py::function& broadcast) {
  return own(runner_in(PyCFunction_GET_SELF(runner.ptr())).outlines(arguments, shapes, broadcast));
}

py::object make_runner(const abi::Op& op, const CudaLayout& cuda_layout, const std::string& sources,
                       py::object body) {
  static PyMethodDef method{"run", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run)),
                            METH_FASTCALL, nullptr};
  // Never freed, like the library: loaded CUDA kernels are found by the address of its source's
  // name.
  const py::capsule runner(new Runner(op, cuda_layout, sources, std::move(body)));
  return own(PyCFunction_New(&method, runner.ptr()));
}

}  // namespace opweave::python
