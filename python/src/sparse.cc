#include "sparse.hh"

#include "call.hh"
#include "matrix/hermitian_part.hh"
#include "ops/sparse/cg_bicgstab_gmres/matrix_free.hh"
#include "ops/sparse/iluk_apply/call.hh"
#include "queues.hh"
#include "runtime/text.hh"

namespace batchlas::python {

Sparse::Sparse(nb::handle values, nb::handle offsets, nb::handle columns, int64_t cols, int64_t batch) {
  const auto vectors = [&](nb::handle object, int64_t length = -1) {
    const Tensor tensor = Tensor::of(object);
    const bool fits = tensor.shape.size() == 2 && (tensor.shape[0] == 1 || tensor.shape[0] == batch) &&
                      (length < 0 || tensor.shape[1] == length);
    if (!fits || tensor.device.is_gpu() || !tensor.is_row_major())
      runtime::reject("CSR: its arrays do not fit together");
    AnyMatrix array = AnyMatrix::packed(tensor.data, tensor.dtype, tensor.shape[1], 1, batch);
    if (tensor.shape[0] == 1) array.stride = 0;
    return array;
  };
  const AnyMatrix entries = vectors(values);
  const AnyMatrix starts = vectors(offsets);
  const Queue host = detail::host_queue();
  copies_["cpu"] =
      erased::checked_transfer(host, {starts.rows - 1, cols, entries, starts, vectors(columns, entries.rows)}, host);
}

Sparse::Sparse(const Device& home, erased::CsrStorage storage) : home_(home) {
  copies_[home.name()] = std::move(storage);
}

std::unique_ptr<Sparse> Sparse::with_values(nb::handle values, nb::handle stream) {
  const Tensor tensor = Tensor::of(values);
  AnyCsr a = on(tensor.device);
  if (tensor.shape.size() != 2 || tensor.shape[1] != a.values.rows || !tensor.is_row_major() ||
      (a.values.batch != 1 && tensor.shape[0] != 1 && a.values.batch != tensor.shape[0]))
    runtime::reject("CSR: its arrays do not fit together");
  const int64_t batch = tensor.shape[0] == 1 ? a.values.batch : tensor.shape[0];
  a.values = AnyMatrix::packed(tensor.data, tensor.dtype, tensor.shape[1], 1, tensor.shape[0]);
  for (AnyMatrix* const array : {&a.values, &a.row_offsets, &a.column_indices}) {
    if (array->batch == 1) array->stride = 0;
    array->batch = batch;
  }
  QueueLease(tensor.device, stream_of(stream), false).queue().wait();
  const Queue queue(tensor.device);
  return std::make_unique<Sparse>(tensor.device, erased::transfer(queue, a, queue));
}

std::unique_ptr<Sparse> Sparse::converted(nb::handle like) const {
  const Queue queue(home_);
  auto copy =
      std::make_unique<Sparse>(home_, erased::convert(queue, copies_.at(home_.name()).view, Tensor::of(like).dtype));
  queue.wait();
  return copy;
}

std::unique_ptr<Sparse> Sparse::hermitian_part(const char* function) {
  const Device host("cpu");
  const AnyCsr& a = on(host);
  const nb::gil_scoped_release release;
  std::optional<erased::CsrStorage> part = matrix::hermitian_part(function, a);
  return part ? std::make_unique<Sparse>(host, std::move(*part)) : nullptr;
}

std::vector<int64_t> Sparse::stored_items() const {
  const AnyCsr& a = copies_.at(home_.name()).view;
  const auto items = [](const AnyMatrix& array) { return array.stride == 0 ? 1 : array.batch; };
  return {items(a.values), items(a.row_offsets), items(a.column_indices)};
}

void Sparse::read(nb::handle values, nb::handle offsets, nb::handle columns) const {
  const AnyCsr& a = copies_.at(home_.name()).view;
  const Queue queue(home_);
  for (const auto& [object, array] :
       {std::pair{values, a.values}, {offsets, a.row_offsets}, {columns, a.column_indices}}) {
    if (object.is_none()) continue;
    const Tensor to = Tensor::of(object);
    const int64_t bytes = array.rows * size_of(array.dtype) * (array.stride == 0 ? 1 : array.batch);
    if (std::cmp_not_equal(to.bytes(), bytes) || !to.is_row_major()) runtime::reject("CSR: its arrays do not fit");
    queue.copy_bytes(to.data, array.data, to.bytes());
  }
  queue.wait();
}

const AnyCsr& Sparse::on(const Device& device) {
  if (!copies_.contains(device.name()))
    copies_[device.name()] = erased::transfer(Queue(home_), copies_.at(home_.name()).view, Queue(device));
  return copies_.at(device.name()).view;
}

Ilu::Ilu(Sparse& a, std::string_view device, int64_t levels, double drop_tolerance, double fill_factor) {
  Queue queue{Device(device)};
  const AnyCsr& matrix = a.on(queue.device());
  const nb::gil_scoped_release release;
  const Buffer<int32_t> raised(queue, matrix.values.batch);
  const Buffer<int32_t> codes(queue, matrix.values.batch);
  factors = erased::iluk_factorize(queue, matrix, {levels, drop_tolerance, fill_factor, raised, codes});
  repairs = raised.to_host();
  info = codes.to_host();
}

Ilu::Ilu(const nb::tuple& site, nb::handle a, int64_t levels, double drop_tolerance, double fill_factor) {
  Call call("iluk_factorize", site);
  AnyCsr matrix = call.sparse("a", a);
  if (matrix.values.stride == 0 && matrix.row_offsets.stride == 0 && matrix.column_indices.stride == 0)
    matrix = matrix.items(0, std::min<int64_t>(matrix.values.batch, 1));
  const auto schedule = AnyMatrix::packed(nullptr, DType::I32, matrix.rows, ops::ScheduleColumns, matrix.values.batch);
  factors = IluFactors({matrix, schedule}, {}, {});
  call.run_waiting(
      [&](Queue& queue) { factors = erased::iluk_factorize(queue, matrix, {levels, drop_tolerance, fill_factor}); });
}

std::unique_ptr<Ilu> Ilu::converted(std::string_view device, nb::handle like) const {
  const Queue queue{Device(device)};
  auto copy = std::make_unique<Ilu>();
  copy->storage = erased::convert(queue, factors.lu, Tensor::of(like).dtype);
  copy->factors = IluFactors({copy->storage.view, factors.schedule}, {}, {});
  queue.wait();
  return copy;
}

nb::tuple solve_matrix_free(const std::string& method, nb::handle vectors, const nb::tuple& functions, double rtol,
                            double atol, int64_t max_iterations, int64_t restart) {
  using enum ops::KrylovMethod;
  const Tensor tensor = Tensor::of(vectors);
  if (tensor.device.is_gpu() || tensor.shape.size() != 2 || tensor.shape[0] != 4 || !tensor.is_row_major())
    runtime::reject("{}: its vectors must be the four rows of one host array", method);
  const auto rows = AnyMatrix::packed(tensor.data, tensor.dtype, tensor.shape[1], 1, 4);
  int32_t iterations = 0;
  int32_t info = 0;
  ops::Krylov call{.method = method == "cg" ? Cg : (method == "gmres" ? Gmres : Bicgstab),
                   .a = {},
                   .b = rows.items(0, 1),
                   .x = rows.items(1, 1),
                   .guess = rows.items(1, 1),
                   .residuals = rows.items(3, 1),
                   .iterations = &iterations,
                   .info = &info};
  ops::set_limits(call, method.c_str(), rtol, atol, max_iterations, restart);
  if (rows.rows == 0) return nb::make_tuple(0, 0);
  ops::Operators operators{rows.items(2, 1).data, [&] { functions[0](); }, {}, {}, {}};
  if (!functions[1].is_none()) operators.precondition = [&] { functions[1](); };
  if (!functions[2].is_none()) operators.see_residual = [&](double residual) { functions[2](residual); };
  if (!functions[3].is_none()) operators.see_solution = [&] { functions[3](); };
  ops::solve_matrix_free(call, operators);
  return nb::make_tuple(iterations, info);
}

}  // namespace batchlas::python
