// Sparse batches and their incomplete factors, which the library holds in its own memory.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "batchlas/csr.hh"
#include "batchlas/ops/iluk_factorize.hh"
#include "tensor.hh"

namespace batchlas::python {

/// Its structure is checked once, and never changes.
class Sparse {
 public:
  Sparse(const Sparse&) = delete;
  /// Copies three row-major host arrays, each with a row for every item or one for all.
  Sparse(nb::handle values, nb::handle offsets, nb::handle columns, int64_t cols, int64_t batch);

  Sparse(const Device& home, erased::CsrStorage storage);

  /// The same pattern with a copy of other values, on their device. They have a row for each item or one for all.
  /// It waits.
  std::unique_ptr<Sparse> with_values(nb::handle values, nb::handle stream);
  /// A copy in the type of the array `like`.
  std::unique_ptr<Sparse> converted(nb::handle like) const;
  /// Of square items. See `matrix::hermitian_part`; null stands for nothing.
  std::unique_ptr<Sparse> hermitian_part(const char* function);

  /// Copies the values, the row offsets and the column indices to row-major host arrays, which each have a row for
  /// every item, or one for all. None skips an array.
  void read(nb::handle values, nb::handle offsets, nb::handle columns) const;
  /// The rows that each of those needs.
  std::vector<int64_t> stored_items() const;

  /// The first use on a device copies it there, and waits.
  const AnyCsr& on(const Device& device);

 private:
  Device home_{"cpu"};  ///< Of the first copy.
  std::map<std::string, erased::CsrStorage> copies_;
};

struct Ilu {
  Ilu() = default;
  Ilu(Sparse& a, std::string_view device, int64_t levels, double drop_tolerance, double fill_factor);
  /// Of a tuple of arrays, as `Call::sparse` takes it. Placeholders give factors that only size a call.
  Ilu(const nb::tuple& site, nb::handle a, int64_t levels, double drop_tolerance, double fill_factor);

  /// The same factors in the type of the array `like`. They share the schedule of these, which must outlive them.
  std::unique_ptr<Ilu> converted(std::string_view device, nb::handle like) const;

  erased::CsrStorage storage;  ///< Of converted factors.
  IluFactors factors;
  std::vector<int32_t> repairs;
  std::vector<int32_t> info;
};

/// `ops::solve_matrix_free`, as _core.pyi describes it.
nb::tuple solve_matrix_free(const std::string& method, nb::handle vectors, const nb::tuple& functions, double rtol,
                            double atol, int64_t max_iterations, int64_t restart);

}  // namespace batchlas::python
