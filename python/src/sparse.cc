#include "sparse.hh"

#include "matrix/hermitian_part.hh"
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

Sparse::Sparse(erased::CsrStorage host) { copies_["cpu"] = std::move(host); }

std::unique_ptr<Sparse> Sparse::converted(nb::handle like) const {
  return std::make_unique<Sparse>(
      erased::convert(detail::host_queue(), copies_.at("cpu").view, Tensor::of(like).dtype));
}

std::unique_ptr<Sparse> Sparse::hermitian_part(const char* function) const {
  const AnyCsr& a = copies_.at("cpu").view;
  const nb::gil_scoped_release release;
  std::optional<erased::CsrStorage> part = matrix::hermitian_part(function, a);
  return part ? std::make_unique<Sparse>(std::move(*part)) : nullptr;
}

const AnyCsr& Sparse::on(const Device& device) {
  if (!copies_.contains(device.name()))
    copies_[device.name()] = erased::transfer(detail::host_queue(), copies_.at("cpu").view, Queue(device));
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

std::unique_ptr<Ilu> Ilu::converted(std::string_view device, nb::handle like) const {
  const Queue queue{Device(device)};
  auto copy = std::make_unique<Ilu>();
  copy->storage = erased::convert(queue, factors.lu, Tensor::of(like).dtype);
  copy->factors = IluFactors({copy->storage.view, factors.schedule}, {}, {});
  queue.wait();
  return copy;
}

}  // namespace batchlas::python
